"""How each side has behaved lately: a longer memory than a recurrent layer learns."""

import numpy as np

from floorcast.timeline.rows import ROW_S

SPANS_S = np.array([4, 15, 60, 300])
BLOCK_ROWS = 64
STATE_SHAPE = (len(SPANS_S) + 1, 9)  # the averages, and then who spoke at the last cutoff
HABITS_EXCHANGED = [1, 0, 3, 2, 4, 5]  # their order from the other side

_DECAY = np.exp(-ROW_S / SPANS_S)[:, None] ** np.arange(1, BLOCK_ROWS + 1)[:, None, None]


def remember(ticks: np.ndarray, state: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Moving averages of [B, T, 10, 2] `ticks`, and the next state. States start as zeros.

    `activity.memory`, [B, T, 4, 3], averages the wearer's activity, others', and 1, which shows how
    full each average is. `activity.habits`, [B, T, 4, 6], averages each side's starts over the
    other, each side's starts in silence, overlap, and silence.
    """
    state, now = state.copy(), ticks[:, :, -1] > 0.5
    before = np.concatenate([state[:, -1:, :2] > 0, now[:, :-1]], axis=1)
    starts, overlapped = now & ~before, before[..., ::-1]
    values = np.ones((*ticks.shape[:2], STATE_SHAPE[1]))
    values[..., :2] = ticks.mean(axis=2, dtype=np.float32)
    values[..., 3:5], values[..., 5:7] = starts & overlapped, starts & ~overlapped
    values[..., 7], values[..., 8] = now[..., 0] & now[..., 1], ~(now[..., 0] | now[..., 1])
    state[:, -1, :2], blocks = now[:, -1], []
    for start in range(0, values.shape[1], BLOCK_ROWS):
        block = values[:, start : start + BLOCK_ROWS, None] * (1 - _DECAY[0])
        decay = _DECAY[: block.shape[1]]
        blocks.append(decay * (state[:, None, :-1] + np.cumsum(block / decay, axis=1)))
        state[:, :-1] = blocks[-1][:, -1]
    averages = np.concatenate(blocks, axis=1, dtype=np.float32)
    return {"activity.memory": averages[..., :3], "activity.habits": averages[..., 3:]}, state
