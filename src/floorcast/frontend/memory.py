"""How much each side has spoken lately: a longer memory than a recurrent layer learns."""

import numpy as np

from floorcast.timeline.rows import ROW_S

SPANS_S = np.array([4, 15, 60, 300])
BLOCK_ROWS = 64
STATE_SHAPE = (len(SPANS_S), 3)

_DECAY = np.exp(-ROW_S / SPANS_S)[:, None] ** np.arange(1, BLOCK_ROWS + 1)[:, None, None]


def remember(ticks: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moving averages of the wearer's activity, others', and of 1, which shows how full each is.

    `ticks` is [B, T, 10, 2] and `state` [B, 4, 3], zeros at the start. Gives [B, T, 4, 3] and the
    next state.
    """
    shares = np.ones((*ticks.shape[:2], 1, 3))
    shares[:, :, 0, :2] = ticks.mean(axis=2, dtype=np.float32)
    blocks = []
    for start in range(0, shares.shape[1], BLOCK_ROWS):
        block = shares[:, start : start + BLOCK_ROWS] * (1 - _DECAY[0])
        decay = _DECAY[: block.shape[1]]
        blocks.append(decay * (state[:, None] + np.cumsum(block / decay, axis=1)))
        state = blocks[-1][:, -1]
    return np.concatenate(blocks, axis=1, dtype=np.float32), state
