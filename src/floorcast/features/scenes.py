"""Rendered two-channel sound over a recording's real timing: what the listener trains on.

Each of `passes` covers the recording in scenes of 24 s, each with its own view, voices and room.

    mel       [T, passes, 2, 10, 64]  log-mel in bytes; see `LEVELS_PER_BEL`
    speech    [T, passes, 10, 2]      who speaks at each tick
    ending    [T, passes, 2, 2]       in a pause, by side: `final` and `taught` of the phrase before
    view      [T, passes]             which view's wearer is on channel 0; -1 for no speech at all
    apart     [T, passes]             the channels hold nothing of each other
"""

import functools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.corpora.scenes.channels import Bank, render_scene
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.logmel import SILENCE, log_mel
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.timeline.rows import ROW_MS, Span, first_row_at

SCENE_ROWS = 120
LEVELS_PER_BEL = 23
UNKNOWN = -1
ENDING_HELD_MS = 2000  # after a span's end: as long as an entry window lasts


class SceneOptions(Settings):
    bank: Path = Field(exclude=True)
    passes: int = 2
    without_speech: float = 0.06  # share of scenes
    cluttered: bool = False
    seed: int = 0


class Extractor(BaseExtractor):
    Options = SceneOptions

    @functools.cached_property
    def bank(self) -> Bank:
        return Bank.read(self.options.bank)

    def identity(self, store: Store) -> dict[str, Any]:
        return {"voices": file_digest(self.options.bank / "voices" / "index.csv")}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        if recording.speech is None:
            raise FloorcastError(f"{recording.name} has no transcript to lay voices over")
        rng = np.random.default_rng([self.options.seed, zlib.crc32(recording.name.encode())])
        for first in range(0, recording.rows, SCENE_ROWS):
            rows, start_ms = min(SCENE_ROWS, recording.rows - first), first * ROW_MS
            spans = [
                Span(span.speaker, span.start_ms - start_ms, span.end_ms - start_ms)
                for span in recording.speech
                if span.end_ms > start_ms and span.start_ms <= start_ms + rows * ROW_MS
            ]
            passes = [self._scene(recording, spans, rows, rng) for _ in range(self.options.passes)]
            yield {name: np.stack([one[name] for one in passes], axis=1) for name in passes[0]}

    def _scene(
        self, recording: Recording, spans: list[Span], rows: int, rng: np.random.Generator
    ) -> Arrays:
        view = int(rng.integers(len(recording.views)))
        wearer = recording.views[view].wearer
        if rng.random() < self.options.without_speech:
            view, spans = UNKNOWN, []
        scene = render_scene(
            self.bank, spans, wearer, rows * ROW_SAMPLES, rng, self.options.cluttered
        )
        speech = activity_ticks(spans, wearer, rows)
        ending = np.full((rows, 2, 2), UNKNOWN, np.float16)
        for span, phrase in sorted(scene.endings, key=lambda pair: pair[0].end_ms):
            side = int(span.speaker not in wearer)
            first, past = first_row_at(span.end_ms), first_row_at(span.end_ms + ENDING_HELD_MS)
            quiet = np.cumsum(speech[first:past, -1, side]) == 0
            ending[first:past, side][quiet] = np.nan_to_num(phrase[2:], nan=UNKNOWN)
        mel = (log_mel(scene.sound) - SILENCE) * LEVELS_PER_BEL
        return {
            "mel": np.rint(mel).clip(0, 255).astype(np.uint8).swapaxes(0, 1),
            "speech": speech,
            "ending": ending,
            "view": np.full(rows, view, np.int16),
            "apart": np.full(rows, scene.apart),
        }
