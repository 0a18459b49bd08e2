"""Rendered two-channel sound over a recording's real timing: what the detector trains on.

Each of `passes` covers the recording in scenes of 24 s, each with its own view, voices and room.

    mel       [T, passes, 2, 10, 64]  log-mel in bytes; see `LEVELS_PER_BEL`
    speech    [T, passes, 10, 2]      who speaks at each tick
    view      [T, passes]             which view's wearer is on channel 0; -1 for no speech at all
    apart     [T, passes]             the channels hold nothing of each other
"""

from collections.abc import Iterator

import numpy as np

from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.timeline.rows import ROW_MS, Span
from floorcast.voice.train.features._rendered import RenderedExtractor, RenderedOptions, mel_bytes
from floorcast.voice.train.scenes.channels import render_scene

SCENE_ROWS = 120
NO_VIEW = -1


class SceneOptions(RenderedOptions):
    passes: int = 1
    without_speech: float = 0.1  # share of scenes


class Extractor(RenderedExtractor):
    Options = SceneOptions

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        if recording.speech is None:
            raise FloorcastError(f"{recording.name} has no transcript to lay voices over")
        rng = self.generator(recording)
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
            view, spans = NO_VIEW, []
        scene = render_scene(self.sounds, spans, wearer, rows * ROW_SAMPLES, rng)
        return {
            "mel": mel_bytes(scene.sound).swapaxes(0, 1),
            "speech": activity_ticks(spans, wearer, rows),
            "view": np.full(rows, view, np.int16),
            "apart": np.full(rows, scene.apart),
        }
