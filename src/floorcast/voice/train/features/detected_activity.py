"""Activity with a detector's real errors, for a forecaster to train on.

`ticks` is [T, views, 10, 2] in 255ths: the detector's output wherever a scene was rendered for
that view or for the same with its sides swapped, and the annotations elsewhere.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.frontend.activity import activity_ticks
from floorcast.models.checkpoints import load_checkpoint, load_strictly
from floorcast.models.devices import choose_device
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.voice.train.features._rendered import LEVELS_PER_BEL
from floorcast.voice.train.features.scenes import SCENE_ROWS
from floorcast.voice.train.networks.voice_activity import (
    DetectorOptions,
    VoiceActivityDetector,
    detect_in_scenes,
)


def load_detector(run: Run) -> VoiceActivityDetector:
    job = run.jobs[0]
    settings = run.recipe.task_settings(job.condition)
    detector = VoiceActivityDetector(DetectorOptions.parse(settings.get("model", {}), run.path))
    load_strictly(detector, load_checkpoint(run.checkpoint(job)), run.path)
    return detector.eval()


class DetectedOptions(Settings):
    detector: Path = Field(exclude=True)  # a run of the `voice-activity` recipe


class Extractor(BaseExtractor):
    Options = DetectedOptions

    def __init__(self, options: DetectedOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.run, self.device = Run(options.detector), choose_device(device)
        self.job = self.run.jobs[0]

    @functools.cached_property
    def detector(self) -> VoiceActivityDetector:
        return load_detector(self.run).to(self.device)

    def identity(self, store: Store) -> dict[str, Any]:
        scenes = [feature.key for feature in self.run.features.values()]
        return {"detector": file_digest(self.run.checkpoint(self.job)), "scenes": scenes}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        ((name, feature),) = self.run.features.items()
        scenes, rows = store.arrays(name, recording.name, feature), recording.rows
        spoken = [activity_ticks(recording.speech or [], v.wearer, rows) for v in recording.views]
        ticks = np.stack(spoken, axis=1) * np.uint8(255)
        wearers = [set(view.wearer) for view in recording.views]
        everyone = {span.speaker for span in recording.speech or []}
        for index, view in enumerate(scenes["view"].T):
            mel = scenes["mel"][:, index] / np.float32(LEVELS_PER_BEL)
            detected = detect_in_scenes(self.detector, mel, SCENE_ROWS)
            detected = np.rint(255 * detected)
            for scene_view, own in enumerate(wearers):
                rendered = view == scene_view
                ticks[rendered, scene_view] = detected[rendered]
                if everyone - own in wearers:
                    ticks[rendered, wearers.index(everyone - own)] = detected[rendered, :, ::-1]
        yield {"ticks": ticks}
