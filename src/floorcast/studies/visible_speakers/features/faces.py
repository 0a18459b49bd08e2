"""Anonymous face tracks from a detector, with their lip motion and the sound's `loudness`.

The other arrays are those of `floorcast.studies.visible_speakers.tracking.watcher`.
"""

import shutil
from pathlib import Path
from typing import Any

from pydantic import Field

from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.frontend.media_rows import MediaRows
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.visible_speakers.estimator import YUNET
from floorcast.studies.visible_speakers.tracking.detectors import Haar, YuNet
from floorcast.studies.visible_speakers.tracking.finder import Finder
from floorcast.studies.visible_speakers.tracking.tracks import SLOTS
from floorcast.studies.visible_speakers.tracking.watcher import Watcher
from floorcast.studies.visible_speakers.voice_cues import loudness


class Options(Settings):
    yunet: Path | None = None  # YuNet's ONNX file; without one, OpenCV's Haar cascade
    smallest: float = Field(0.06, ge=0.01, le=1)  # face, as a share of the picture's longer side


class Extractor(BaseExtractor):
    Options = Options
    options: Any
    hears = "sound"
    sees = True
    block_rows = 5  # decoded pictures are large

    def identity(self, store: Store) -> dict[str, Any]:
        return {"yunet": file_digest(self.options.yunet)} if self.options.yunet else {}

    def new_state(self) -> dict[str, Any]:
        detector = YuNet(self.options.yunet) if self.options.yunet else Haar()
        return {"watcher": Watcher(Finder(detector, self.options.smallest, SLOTS).find)}

    def step(self, media: MediaRows, state: dict[str, Any]) -> Arrays:
        return state["watcher"].watch(media.pictures) | {"loudness": loudness(media.sound, state)}

    def export(self, folder: Path) -> dict[str, Any]:
        if not self.options.yunet:
            return super().export(folder)
        shutil.copyfile(self.options.yunet, folder / YUNET)
        return super().export(folder) | {"yunet": f"{{folder}}/{YUNET}"}
