"""Join the evidence that a turn has ended: timing, sound, punctuation and an outside score."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from floorcast.frontend.media_rows import KnownWord
from floorcast.frontend.memory import LONG_AGO
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.metrics.horizon_rule import speaks_first
from floorcast.runtime.stages._base import SIDES, BaseStage, Batch, ModelFolder, Rows, sigmoid
from floorcast.settings import Settings
from floorcast.timeline.rows import OTHERS, WEARER
from floorcast.voice.completeness import FILE, Completeness
from floorcast.voice.punctuation import Punctuation

_TINY = np.float32(1e-20)
# In pair mode, the logit of `enter` after others' speech is `extras["fusion_inputs"]` times these.
FUSION = ("pair_timing", "sound", "punctuation", "outside", "offset")
REPLY_ROWS = 10  # others' speech counts so long, even if the wearer has spoken since


class Weights(Settings):
    """With sound, the log-odds that a turn passes are a weighted sum of these parts."""

    pair_timing: float = 1.0  # the forecaster's own, in pair mode: for `enter`
    pair_horizons: float = 1.0  # and for the ten horizons
    sound: float = 0.0  # the turn-end model's logit
    final: float = 0.0  # the two logits of a prosody network, which costs less and knows less
    distilled: float = 0.0
    punctuation: float = 0.0
    outside: float = 1.0  # a score given to `Stream.push_turn_score`
    offset: float = 0.0


@dataclass
class State:
    completeness: Completeness = field(default_factory=Completeness)
    punctuation: Punctuation = field(default_factory=Punctuation)
    outside: float = 0.0
    enter: float | None = None  # the last row's logit


class Stage(BaseStage):
    Options = Weights
    order, needed_for = 70, "activity."

    def __init__(self, model: ModelFolder, options: Weights) -> None:
        self.options = options
        self._graph = model.graph(FILE) if options.sound else None
        self._weights = np.array([getattr(options, name) for name in FUSION], np.float32)
        self._prosody = np.array([options.final, options.distilled], np.float32)
        self._timing = np.array([options.pair_timing, options.pair_horizons], np.float32)

    @classmethod
    def files_for(cls, options: Weights) -> tuple[str, ...]:
        return (FILE,) if options.sound else ()

    def new_state(self) -> State:
        return State()

    def step(self, batch: Batch, states: Sequence[State]) -> None:
        arrays, weights = batch.arrays, self.options
        if "prosody" not in arrays:  # there is no sound
            return
        prosody, since = arrays["prosody"], arrays["activity.ages"][:, :, 0]
        others, paused = arrays["activity.ticks"][..., 1].tolist(), (since.min(-1) > 0).tolist()
        cues = [self._cues(*each) for each in zip(states, batch.rows, others, paused, strict=True)]
        inputs = batch.extras["fusion_inputs"] = np.array(cues, np.float32)
        timing = np.where(arrays["mode.group"], 1, self._timing)
        evidence = prosody @ self._prosody
        if self._graph:
            inputs[..., -1] = 1 - arrays["mode.group"][..., 0]  # the offset was fitted on pairs
            batch.extras["complete"] = sigmoid(inputs[..., 1])
        else:
            batch.extras["complete"] = sigmoid(prosody[:, :, 1].sum(axis=-1) / 2)
            flagged = [rows.known is not None for rows in batch.rows]  # a flag has no prosody
            evidence[flagged, :, 0] = 0
            evidence[..., 0] += weights.offset
        evidence[..., 1] += inputs @ self._weights
        _pass_turns(arrays["probs"], since, evidence, timing[..., 1])
        if "events" in arrays:
            own = inputs[..., 0] = arrays["events"][..., 0]
            fused = timing[..., 0] * own + evidence[..., 1]
            if self._graph:  # in the wearer's own pauses, the forecaster knows best
                applies = since[..., 1] <= np.maximum(since[..., 0], REPLY_ROWS)
                fused, inputs[~applies] = np.where(applies, fused, own), 0
            arrays["events"][..., 0] = fused
            for state, logit in zip(states, fused[:, -1].tolist(), strict=True):
                state.enter = logit

    def _cues(
        self, state: State, rows: Rows, others: list[list[float]], paused: list[bool]
    ) -> list[tuple[float, ...]]:
        """Each row's inputs to the fusion, but for the forecaster's own."""
        assert rows.sound is not None
        texts = _last_texts(rows.words)
        cues: list[tuple[float, ...]] = []
        state.outside = state.outside if rows.turn_score is None else rows.turn_score
        for at, ticks in enumerate(others):
            if self._graph:
                sound = rows.sound[1, at * ROW_SAMPLES : (at + 1) * ROW_SAMPLES]
                state.completeness.hear(self._graph, sound, ticks)
            cue = state.punctuation.follow(texts.get(rows.first + at), ticks[-1] > 0.5)
            state.outside *= paused[at]  # a score holds until someone speaks
            cues.append((0, state.completeness.logit, cue, state.outside, 1))
        return cues

    def peek(self, state: State, words: Sequence[KnownWord], score: float | None) -> float | None:
        if state.enter is None:
            return None
        logit, punctuation = state.enter, state.punctuation
        for text in _last_texts(words).values():
            logit += self.options.punctuation * (punctuation.of(text) - punctuation.cue)
        return logit + (0 if score is None else self.options.outside * (score - state.outside))


def _last_texts(words: Sequence[KnownWord]) -> dict[int, str]:
    return {word.row: word.text for word in words if word.speaker == SIDES[1] and word.text.strip()}


def _pass_turns(
    probs: np.ndarray, since: np.ndarray, evidence: np.ndarray, timing: np.ndarray
) -> None:
    """In each pause, share the horizons' speech out anew between the sides. Silence is kept.

    `probs` is [B, T, 10, 3]; `since`, the rows since each side spoke, and `evidence` are [B, T, 2].
    `timing` is [B, T], the weight of the horizons' own log-odds of who speaks first. A side that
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
