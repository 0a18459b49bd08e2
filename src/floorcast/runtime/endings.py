"""How what was heard of a turn's end moves a forecast that knows only timing and words."""

import numpy as np

from floorcast.frontend.memory import LONG_AGO
from floorcast.metrics.horizon_rule import speaks_first
from floorcast.runtime.manifest import EndingWeights
from floorcast.timeline.rows import OTHERS, WEARER

_TINY = np.float32(1e-20)


def ending_evidence(weights: EndingWeights, ending: np.ndarray) -> np.ndarray:
    """From the ending network's [..., 2] outputs, the log-odds that the turn passes."""
    return ending @ np.array([weights.final, weights.taught], np.float32) + weights.offset


def pass_turns(
    probs: np.ndarray, since: np.ndarray, evidence: np.ndarray, timing: np.ndarray
) -> None:
    """In each pause, share the horizons' speech out anew between the sides. Silence is kept.

    `probs` is [B, T, 10, 3]; `since`, the rows since each side spoke, and `evidence` are [B, T, 2].
    `timing` is [B, 1], the weight of the horizons' own log-odds of who speaks first. A side that
    does not take part, as a wearer who only listens, is handed no turn.
    """
    paused = (since > 0).all(axis=-1)
    if not paused.any():
        return
    to_wearer = np.sign(since[..., 0] - since[..., 1]) * (paused & (since < LONG_AGO).all(axis=-1))
    possible = probs + _TINY
    own = np.log(speaks_first(possible, WEARER) / speaks_first(possible, OTHERS))
    shift = (timing - 1) * own * np.abs(to_wearer)
    shift += to_wearer * np.where(to_wearer > 0, evidence[..., 1], evidence[..., 0])
    speech = possible[..., WEARER:]
    total = speech.sum(axis=-1, keepdims=True)
    speech[..., 0] *= np.exp(shift)[..., None]
    probs[..., WEARER:] = speech * (total / speech.sum(axis=-1, keepdims=True))
