"""As `faces`, from the corpus's own boxes. Their IDs are dropped, and the tracker joins them."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.corpora.playback import play
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.visible_speakers.features import faces
from floorcast.studies.visible_speakers.tracking.views import Grey
from floorcast.studies.visible_speakers.tracking.watcher import Watcher


class Extractor(faces.Extractor):
    Options = Settings  # type: ignore[assignment]

    def identity(self, store: Store) -> dict[str, Any]:
        return {}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        if "face_boxes" not in recording.arrays:
            raise FloorcastError(f"{recording.name} has no face boxes; `faces` detects them")
        for stretch in recording.stretches:
            boxes = recording.arrays["face_boxes"][stretch.start * PICTURES_PER_ROW :]
            state = {"watcher": Watcher(functools.partial(_given, boxes))}
            for media in play(recording, stretch, self.hears, self.sees, self.block_rows):
                yield self.step(media, state)

    def export(self, folder: Path) -> dict[str, Any]:
        raise FloorcastError(
            "this model reads the corpus's face boxes, which new video lacks; "
            "export a condition that uses the detector, such as `learned`"
        )


def _given(boxes: np.ndarray, index: int, before: Grey | None, grey: Grey) -> np.ndarray:
    return boxes[index][np.isfinite(boxes[index]).all(axis=1)] * grey.extent
