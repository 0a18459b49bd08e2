"""How each side has behaved lately: a longer memory than a recurrent layer learns."""

import numpy as np

from floorcast.timeline.rows import ROW_S, TICKS

SPANS_S = np.array([4, 15, 60, 300])
RATE_SPANS_S = np.array([60, 900])
TURN_ROWS = np.array([[5], [12]])  # speech that lasts longer is a short turn, and a long one
BRIEF_ROWS, RESUMED_ROWS = 3, 5
LONG_AGO = 3000  # rows; ages stop there
USUAL_RATES = np.array([0.2, 0.1, 0.3, 0.15, 0.1, 0.15])  # what a rate starts as
USUAL_ROWS = 4  # the evidence that this counts for
INTERACTION_SWAPPED = [1, 0, 3, 2, 4, 5]  # their order from the other side
BLOCK_ROWS = 64

_SHARES, _RATES, _AGES = 9, 2 * USUAL_RATES.size, 8
_AVERAGED = len(SPANS_S) * _SHARES
_SPANS_S = np.concatenate([SPANS_S.repeat(_SHARES), RATE_SPANS_S.repeat(2 * _RATES)])
_COLUMNS = np.concatenate(
    [
        np.tile(np.arange(_SHARES), len(SPANS_S)),
        np.tile(_SHARES + np.arange(2 * _RATES), len(RATE_SPANS_S)),
    ]
)
_DECAY = np.exp(-ROW_S / _SPANS_S) ** np.arange(1, BLOCK_ROWS + 1)[:, None]
_GAIN = np.where(_COLUMNS < _SHARES, 1 - _DECAY[0], 1) / _DECAY  # rates need sums, not averages
_USUAL_SUMS = (USUAL_ROWS * np.stack([USUAL_RATES.repeat(2), np.ones(_RATES)])).astype(np.float32)
_SPOKE_AND_SILENT = np.array([[True], [False]])
_TICK_SHARES = np.full(TICKS, 1 / TICKS, np.float32)
# A live row costs by the call, so what it adds is looked up by ten facts, five for each side.
_COMPARED, _LIMITS = np.array([0, 1, 0, 1, 2, 3]), np.repeat([0, RESUMED_ROWS, BRIEF_ROWS], 2)
_BITS = 1 << np.arange(10)


def new_memory(size: int = 1) -> np.ndarray:
    """For `size` conversations in which nobody has spoken: the ages, and then the averages."""
    state = np.zeros((size, _AGES + len(_SPANS_S)))
    state[:, [0, 1, 4, 5, 6, 7]] = LONG_AGO
    return state


def remember(ticks: np.ndarray, state: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """What is remembered at each row of [B, T, 10, 2] `ticks`, and the next state.

    memory       [B, T, 4, 3]   averages of the wearer's activity, others', and 1, which shows
                                how full each average is
    interaction  [B, T, 4, 6]   averages of each side's starts over the other, each side's
                                starts in silence, overlap, and silence
    ages         [B, T, 4, 2]   rows since each side spoke, was silent, and held a short and a
                                long turn
    rates        [B, T, 12, 2]  over two spans, how often each side stopped in brief speech,
                                longer speech and overlap, and started after its own short
                                pause, and in a silence after the other's speech and its own
    """
    size, rows = ticks.shape[:2]
    now = ticks[:, :, -1] > 0.5
    ages = np.empty((size, 1 + rows, 4, 2))
    ages[:, 0] = state[:, :_AGES].reshape(size, 4, 2)
    _count_ages(ages[:, :, :2], now[:, :, None] == _SPOKE_AND_SILENT)
    _count_ages(ages[:, :, 2:], ages[:, 1:, 1:2] > TURN_ROWS)

    before = ages[:, :-1, :2].reshape(size, rows, 4)
    facts = [before[..., _COMPARED] > _LIMITS, before[..., :2] < before[..., 1::-1], now]
    values = _COUNTED[np.concatenate(facts, axis=-1) @ _BITS]
    values[..., :2] = _TICK_SHARES @ ticks

    averages, last = np.empty((size, rows, len(_SPANS_S)), np.float32), state[:, None, _AGES:]
    for start in range(0, rows, BLOCK_ROWS):
        block = values[:, start : start + BLOCK_ROWS, _COLUMNS]
        count = block.shape[1]
        block = _DECAY[:count] * (last + (block * _GAIN[:count]).cumsum(axis=1))
        averages[:, start : start + count], last = block, block[:, -1:]
    shares = averages[..., :_AVERAGED].reshape(size, rows, -1, _SHARES)
    sums = averages[..., _AVERAGED:].reshape(size, rows, -1, 2, _RATES) + _USUAL_SUMS
    remembered = {
        "activity.memory": shares[..., :3],
        "activity.interaction": shares[..., 3:],
        "activity.ages": ages[:, 1:].astype(np.float32),
        "activity.rates": (sums[..., 0, :] / sums[..., 1, :]).reshape(size, rows, -1, 2),
    }
    return remembered, np.concatenate([ages[:, -1].reshape(size, -1), last[:, 0]], axis=1)


def _count_ages(ages: np.ndarray, happens: np.ndarray) -> None:
    """Fill `ages[:, 1:]` with the rows since each thing happened, going on from `ages[:, 0]`."""
    rows = np.arange(1, ages.shape[1])[:, None, None]
    latest = np.maximum.accumulate(np.where(happens, rows, -ages[:, :1]), axis=1)
    np.minimum(rows - latest, LONG_AGO, out=ages[:, 1:])


def _counted() -> np.ndarray:
    """What a row adds to the averages, for each pattern of the facts about its two sides."""
    facts = (np.arange(2 * _BITS[-1])[:, None] & _BITS > 0).reshape(-1, 5, 2).swapaxes(0, 1)
    quiet, long_quiet, long_speech, spoke_last, now = facts
    starts, silence = now & quiet, quiet & quiet[:, ::-1]
    situations = [
        ~quiet & ~long_speech,
        long_speech,
        ~quiet & ~quiet[:, ::-1],
        quiet & ~long_quiet,
        silence & ~spoke_last,
        silence & spoke_last,
    ]
    columns = [
        np.tile([0, 0, 1], (len(now), 1)),
        starts & ~silence,
        starts & silence,
        np.stack([now.all(axis=1), ~now.any(axis=1)], axis=1),
        *(situation & (now == quiet) for situation in situations),
        *situations,
    ]
    return np.hstack(columns).astype(np.float32)


_COUNTED = _counted()
