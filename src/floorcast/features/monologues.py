"""Rendered monologues, as long in all as the recording: what the ending network trains on.

mel       [T, 10, 64]  log-mel in bytes, as in `scenes`; a new voice every 12 s
ending    [T, 2]       in a pause: `final` and `taught` of the speech before it, or UNKNOWN
age       [T]          how many rows of that pause came before

`final` says whether that speech ended its utterance. `taught` is Smart Turn's score for the
rendered sound, and so a model-made label.
"""

import functools
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.corpora.scenes.monologues import render_monologue
from floorcast.corpora.scenes.voices import MS
from floorcast.features._rendered import BankExtractor, BankOptions, mel_bytes
from floorcast.features._smart_turn import SmartTurn
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store

MONOLOGUE_ROWS = 60
UNKNOWN = -1
NOTICED = 60 * MS  # a pause any younger cannot be told from speech
ASKED = 250 * MS  # into a pause


class MonologueOptions(BankOptions):
    # The share of monologues that Smart Turn labels, which takes most of the time.
    taught: float = Field(0.25, ge=0, le=1)


class Extractor(BankExtractor):
    Options = MonologueOptions

    @functools.cached_property
    def teacher(self) -> SmartTurn:
        return SmartTurn()

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        rng = self.generator(recording)
        for first in range(0, recording.rows, MONOLOGUE_ROWS):
            rows = min(MONOLOGUE_ROWS, recording.rows - first)
            sound, pauses = render_monologue(self.bank, rows * ROW_SAMPLES, rng)
            ending, age = np.full((rows, 2), UNKNOWN, np.float16), np.zeros(rows, np.uint8)
            is_taught = rng.random() < self.options.taught
            for start, end, final in pauses:
                labels = [final, np.nan]
                if is_taught and start + ASKED < len(sound):
                    labels[1] = self.teacher.complete(sound[: start + ASKED])
                held = np.arange((start + NOTICED) // ROW_SAMPLES, min(rows, end // ROW_SAMPLES))
                ending[held], age[held] = np.nan_to_num(labels, nan=UNKNOWN), range(len(held))
            yield {"mel": mel_bytes(sound[None])[0], "ending": ending, "age": age}
