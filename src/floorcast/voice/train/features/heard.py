"""Activity with a listener's real errors, for a forecaster to train on.

`ticks` is [T, views, 10, 2] in 255ths: what the listener heard wherever a scene was rendered for
that view or its mirror image, and the annotations elsewhere.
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
from floorcast.voice.train.networks.listener import Listener, ListenerOptions, listen_to_scenes


def load_listener(run: Run) -> Listener:
    job = run.jobs[0]
    settings = run.recipe.task_settings(job.condition)
    listener = Listener(ListenerOptions.parse(settings.get("model", {}), run.path))
    load_strictly(listener, load_checkpoint(run.checkpoint(job)), run.path)
    return listener.eval()


class HeardOptions(Settings):
    listener: Path = Field(exclude=True)  # a run of the `listener` recipe


class Extractor(BaseExtractor):
    Options = HeardOptions

    def __init__(self, options: HeardOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.run, self.device = Run(options.listener), choose_device(device)
        self.job = self.run.jobs[0]

    @functools.cached_property
    def listener(self) -> Listener:
        return load_listener(self.run).to(self.device)

    def identity(self, store: Store) -> dict[str, Any]:
        scenes = [feature.key for feature in self.run.features.values()]
        return {"listener": file_digest(self.run.checkpoint(self.job)), "scenes": scenes}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        ((name, feature),) = self.run.features.items()
        scenes, rows = store.arrays(name, recording.name, feature), recording.rows
        spoken = [activity_ticks(recording.speech or [], v.wearer, rows) for v in recording.views]
        ticks = np.stack(spoken, axis=1) * np.uint8(255)
        wearers = [set(view.wearer) for view in recording.views]
        everyone = {span.speaker for span in recording.speech or []}
        for index, view in enumerate(scenes["view"].T):
            mel = scenes["mel"][:, index] / np.float32(LEVELS_PER_BEL)
            heard = listen_to_scenes(self.listener, mel, SCENE_ROWS)
            heard = np.rint(255 * heard)
            for scene_view, own in enumerate(wearers):
                rows_heard = view == scene_view
                ticks[rows_heard, scene_view] = heard[rows_heard]
                if everyone - own in wearers:
                    ticks[rows_heard, wearers.index(everyone - own)] = heard[rows_heard, :, ::-1]
        yield {"ticks": ticks}
