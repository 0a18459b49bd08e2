"""The features that the manifest names, made by the extractors that made them for training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from floorcast import registry
from floorcast.errors import FloorcastError, missing_extra
from floorcast.frontend.media_rows import MediaRows
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.runtime.graph import Arrays
from floorcast.runtime.stages._base import BaseStage, Batch, ModelFolder, Rows


class Stage(BaseStage):
    order, needed_for = 10, ""

    def __init__(self, model: ModelFolder, options: object = None) -> None:
        self.manifest, named = model.manifest, model.manifest.features.items()
        self.extractors = {name: _build(f.kind, f.options, model.path) for name, f in named}
        self.sees = any(extractor.sees for extractor in self.extractors.values())
        self.needs_media = self.sees or any(e.hears != "nothing" for e in self.extractors.values())

    def new_state(self) -> dict[str, Any]:
        """Each extractor's state, and later the last rows of each input that has a history."""
        return {name: extractor.new_state() for name, extractor in self.extractors.items()}

    def step(self, batch: Batch, states: Sequence[dict[str, Any]]) -> None:
        for name, extractor in self.extractors.items():
            members = zip(batch.rows, states, strict=True)
            steps = [extractor.step(self._media(rows), state[name]) for rows, state in members]
            arrays = {key: np.array([step[key] for step in steps]) for key in steps[0]}
            batch.arrays.update({f"{name}.{key}": array for key, array in arrays.items()})
            batch.extras.update({f"{name}.{key}": arrays[key] for key in extractor.shown})
            if name in self.manifest.optional:
                batch.arrays["valid"] &= arrays.get("valid", True)
        for name, rows in self.manifest.history.items():
            inputs = zip(states, batch.arrays[name], strict=True)
            batch.arrays[name] = np.array([_with_history(s, name, a, rows) for s, a in inputs])

    def _media(self, rows: Rows) -> MediaRows:
        nothing = np.empty((0, rows.count * ROW_SAMPLES), np.float32)
        sound = nothing if rows.sound is None else rows.sound
        pictures = [picture and picture.as_from(self.manifest.camera) for picture in rows.pictures]
        return MediaRows(rows.first, sound, pictures, rows.words)


def _with_history(state: Arrays, name: str, array: np.ndarray, rows: int) -> np.ndarray:
    earlier = state.get(name, np.zeros((rows - 1, *array.shape[1:]), array.dtype))
    joined = np.concatenate([earlier, array])
    state[name] = joined[len(array) :].copy()
    return joined[np.arange(len(array))[:, None] + np.arange(rows)]


def _build(kind: str, options: dict[str, Any], folder: Path) -> Any:
    options = {
        key: value.replace("{folder}", str(folder)) if isinstance(value, str) else value
        for key, value in options.items()
    }
    try:
        extractor = registry.find("features", kind).Extractor
        return extractor(extractor.Options.parse(options, folder))
    except ModuleNotFoundError as error:
        raise FloorcastError(f"{folder}: {missing_extra(error)}") from None
