"""How the sound of a turn's end moves a forecast that knows only timing and words."""

from collections.abc import Sequence

import numpy as np

from floorcast.frontend.memory import LONG_AGO
from floorcast.metrics.horizon_rule import speaks_first
from floorcast.runtime.stages._base import BaseStage, Batch, sigmoid
from floorcast.settings import Settings
from floorcast.timeline.rows import OTHERS, WEARER

_TINY = np.float32(1e-20)


class Weights(Settings):
    """With sound, the log-odds that a turn passes are a weighted sum of these parts."""

    pair_timing: float = 1.0  # the forecaster's own, in pair mode: for `enter`
    pair_horizons: float = 1.0  # and for the ten horizons
    final: float = 0.0  # the prosody network's two logits that a turn sounds complete
    distilled: float = 0.0
    offset: float = 0.0
    outside: float = 1.0  # a score given to `Stream.push_turn_score`


class Stage(BaseStage):
    Options = Weights
    order, needed_for = 70, "activity."

    def step(self, batch: Batch, states: Sequence[dict[str, float]]) -> None:
        arrays, weights = batch.arrays, self.options
        if "prosody" not in arrays:  # there is no sound
            return
        prosody, since = arrays["prosody"], arrays["activity.ages"][:, :, 0]
        batch.extras["complete"] = sigmoid(prosody[:, :, 1].sum(axis=-1) / 2)
        evidence = prosody @ np.float32([weights.final, weights.distilled]) + weights.offset
        for index, (state, rows) in enumerate(zip(states, batch.rows, strict=True)):
            if rows.known is not None:  # the wearer has come as a flag, with no sound
                evidence[index, :, 0] = weights.offset
            if rows.turn_score is not None:
                state["score"] = rows.turn_score
            if state:  # a score holds until someone speaks
                same_pause = since[index].all(axis=1).cumprod()
                evidence[index, :, 1] += weights.outside * state["score"] * same_pause
                if not same_pause[-1]:
                    state.clear()
        in_pair = np.array([weights.pair_timing, weights.pair_horizons], np.float32)
        timing = np.where(arrays["mode.group"][:, 0], 1, in_pair)
        _pass_turns(arrays["probs"], since, evidence, timing[:, 1:])
        if "events" in arrays:
            arrays["events"][..., 0] = timing[:, :1] * arrays["events"][..., 0] + evidence[..., 1]


def _pass_turns(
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
