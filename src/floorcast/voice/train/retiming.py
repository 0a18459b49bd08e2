"""The same conversation a little later and at another pace, so that it is new to a model."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.settings import Settings
from floorcast.timeline.rows import ROW_MS, TICK_MS, TICKS, Span, Word


class RetimingOptions(Settings):
    pace: float = Field(0.07, ge=0, le=0.5)  # the deviation of its logarithm
    # How often one or two people are moved out of step with the rest, as if in a talk of their own.
    side_talk: float = Field(0.0, ge=0, le=1)


class Retiming(NamedTuple):
    """What happened at t happens at `slowness` * t + `delay_ms`, and later for those aside."""

    slowness: float
    delay_ms: int
    aside: frozenset[str] = frozenset()
    aside_ms: int = 0

    @classmethod
    def draw(
        cls, options: RetimingOptions, recording: Recording, rng: np.random.Generator
    ) -> "Retiming":
        together = cls(rng.lognormal(0, options.pace), int(rng.integers(ROW_MS)))
        if rng.random() >= options.side_talk:
            return together
        people = sorted({span.speaker for span in recording.speech or []})
        aside = frozenset(rng.permutation(people)[: rng.integers(1, 3)].tolist())
        return together._replace(aside=aside, aside_ms=int(rng.integers(3_000, 30_000)))

    def recording(self, recording: Recording) -> Recording:
        """Its speech, words and gaps. Media and arrays do not follow, and are left out."""
        slowness, delay_ms, aside, aside_ms = self

        def moved(speaker: str, time_ms: int) -> int:
            # From the first tick that knows it, so that labels agree with resampled ticks.
            known_ms = time_ms + -time_ms % TICK_MS
            return math.ceil(slowness * known_ms) + delay_ms + aside_ms * (speaker in aside)

        earlier = self._resampled(np.arange(recording.rows), self._rows(recording.rows), ROW_MS)
        starts = np.searchsorted(earlier, recording.stretch_starts).tolist()
        censored = np.flatnonzero(np.isin(earlier, recording.censored_rows)).tolist()
        return dataclasses.replace(
            recording,
            rows=len(earlier),
            speech=[
                Span(who, moved(who, start), moved(who, end))
                for who, start, end in recording.speech or []
            ],
            words=[
                Word(who, text, moved(who, a), moved(who, b)) for who, text, a, b in recording.words
            ],
            stretch_starts=tuple(starts),
            censored_rows=tuple(censored),
            clips=[],
            arrays={},
        )

    def ticks(self, values: np.ndarray) -> np.ndarray:
        """[T, 10, ...] values at the new ticks. They cannot follow people who are moved aside."""
        shape, rows = values.shape[2:], self._rows(len(values))
        resampled = self._resampled(values.reshape(-1, *shape), rows * TICKS, TICK_MS)
        return resampled.reshape(rows, TICKS, *shape)

    def _rows(self, before: int) -> int:
        return max(1, int(before * self.slowness))

    def _resampled(self, values: np.ndarray, count: int, step_ms: int) -> np.ndarray:
        # Rounding down takes the last value that was known, so none comes early.
        steps = (np.arange(1, count + 1) - self.delay_ms / step_ms) / self.slowness
        return values[(steps.astype(int) - 1).clip(0, len(values) - 1)]
