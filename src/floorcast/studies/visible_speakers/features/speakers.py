"""Which detected faces are speaking, by a trained `speaker-estimator` run.

    visible, boxes, speaking   [rows, slots, ...] at the cutoff
    activity                   [rows, slots, 10]: index k is the track's `speaking` k rows ago

A session that the estimator trained on gets the output of the network that did not see it.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.frontend.media_rows import MediaRows
from floorcast.metrics.results import read_metrics
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.runs import Job, Run
from floorcast.store.store import Feature, Store
from floorcast.studies.visible_speakers.estimator import (
    ABOUT,
    FOLDER,
    NETWORK,
    YUNET,
    Estimator,
    with_past,
)
from floorcast.studies.visible_speakers.features import direction, faces
from floorcast.studies.visible_speakers.voice_cues import direction_width
from floorcast.timeline.rows import LAGS


class SpeakersOptions(Settings):
    run: Annotated[Path, AfterValidator(Path.resolve)]
    array: bool = True  # use the microphone array, if the estimator learned it


class Extractor(BaseExtractor):
    Options = SpeakersOptions
    options: SpeakersOptions
    hears = "sound"
    sees = True
    block_rows = faces.Extractor.block_rows
    shown = ("boxes", "speaking", "visible")
    condition = "faces"

    def __init__(self, options: SpeakersOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.folder = options.run  # as it is in an exported model
        if not (self.folder / ABOUT).is_file():
            run = Run(options.run)
            if run.recipe.task != "speakers":
                raise FloorcastError(f"{options.run} is not a run of `speaker-estimator`")
            self.folder = run.checkpoint(Job(self.condition, run.seeds[0])).with_name(FOLDER)
        self.estimator = Estimator(self.folder)
        self.about = self.estimator.about
        self._direction = self.about.direction if options.array else None

    def identity(self, store: Store) -> dict[str, Any]:
        metric = "speaking_ap_array" if self._direction else "speaking_ap"
        figures: dict[str, float] = {}
        for line in read_metrics(self.options.run / "metrics.csv"):
            ours = (line.condition, line.metric) == (self.condition, metric)
            if ours and line.split != "test" and np.isfinite(line.value):
                figures.setdefault(line.split, line.value)  # the first seed's
        return {"network": file_digest(self.folder / NETWORK), "estimator_ap": figures}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        def stored(name: str, feature: Feature) -> Arrays:
            return store.arrays(name, recording.name, feature)

        array = stored(*self._direction) if self._direction else None
        fold = self.about.folds.get(recording.name)
        yield self._estimate(stored(*self.about.faces), array, fold, {})

    def new_state(self) -> dict[str, Any]:
        options = dict(self.about.faces[1].options)
        if options["yunet"]:
            options["yunet"] = self.folder / YUNET
        seeing = faces.Extractor(faces.Options.parse(options, self.folder / ABOUT))
        return {"seeing": seeing, "faces": seeing.new_state(), "array": {}}

    def step(self, media: MediaRows, state: dict[str, Any]) -> Arrays:
        """Sound with as many channels as the array that was learned is taken for that array."""
        array = None
        if self._direction and direction_width(len(media.sound)) == self.about.direction_width:
            array = direction.Extractor(None).step(media, state["array"])
        return self._estimate(state["seeing"].step(media, state["faces"]), array, None, state)

    def _estimate(
        self, tracks: Arrays, array: Arrays | None, fold: int | None, state: dict[str, Any]
    ) -> Arrays:
        speaking = self.estimator.speaking(tracks, array, fold, state)
        recent = with_past(speaking.astype(np.float16), LAGS - 1, state, "speaking")
        lagged = np.lib.stride_tricks.sliding_window_view(recent, LAGS, axis=0)[..., ::-1]
        own = np.arange(LAGS) < (tracks["age"] * tracks["visible"])[..., None]
        seen = {name: tracks[name] for name in ("visible", "boxes")}
        return seen | {"speaking": speaking, "activity": lagged * own}

    def export(self, folder: Path) -> dict[str, Any]:
        shutil.copytree(self.folder, folder / FOLDER)
        return super().export(folder) | {"run": f"{{folder}}/{FOLDER}"}
