"""Rendered monologues of 12 s, over a share of a recording's rows: the prosody network's data.

    mel       [T, 10, 64]  log-mel in bytes, as in `scenes`
    ending    [T, 2]       in a pause: `final` and `distilled` of the speech before it, or UNKNOWN
    age       [T]          how many rows of that pause came before
    valid     [T]          there is a monologue here

`final` says whether that speech ended its utterance. `distilled` is Smart Turn's score for the
rendered sound, and so a model-made label.
"""

import functools
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.corpora.scenes.voices import MS
from floorcast.frontend.logmel import BANDS
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.timeline.rows import TICKS
from floorcast.voice.peers import SmartTurn
from floorcast.voice.train.features._rendered import RenderedExtractor, RenderedOptions, mel_bytes
from floorcast.voice.train.scenes.monologues import render_monologue

MONOLOGUE_ROWS = 60
UNKNOWN = -1
NOTICED = 60 * MS  # a pause any younger cannot be told from speech
ASKED = 250 * MS  # into a pause


class MonologueOptions(RenderedOptions):
    share: float = Field(0.25, gt=0, le=1)  # an hour of monologues takes a minute


class Extractor(RenderedExtractor):
    Options = MonologueOptions

    @functools.cached_property
    def teacher(self) -> SmartTurn:
        return SmartTurn()

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        rng = self.generator(recording)
        for first in range(0, recording.rows, MONOLOGUE_ROWS):
            rows = min(MONOLOGUE_ROWS, recording.rows - first)
            arrays: Arrays = {
                "mel": np.zeros((rows, TICKS, BANDS), np.uint8),
                "ending": np.full((rows, 2), UNKNOWN, np.float16),
                "age": np.zeros(rows, np.uint8),
                "valid": np.full(
                    rows, rows == MONOLOGUE_ROWS and rng.random() < self.options.share
                ),
            }
            if arrays["valid"][0]:
                self._render(arrays, rng)
            yield arrays

    def _render(self, arrays: Arrays, rng: np.random.Generator) -> None:
        sound, pauses = render_monologue(self.sounds, MONOLOGUE_ROWS * ROW_SAMPLES, rng)
        arrays["mel"] = mel_bytes(sound[None])[0]
        for start, end, final in pauses:
            if start + ASKED < len(sound):
                held = slice((start + NOTICED) // ROW_SAMPLES, end // ROW_SAMPLES)
                distilled = self.teacher.complete(sound[: start + ASKED])
                arrays["ending"][held] = np.nan_to_num([final, distilled], nan=UNKNOWN)
                arrays["age"][held] = range(len(arrays["age"][held]))
