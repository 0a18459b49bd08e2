"""Run a trained visible-speaker estimator on rows of tracks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.formats.files import read_json
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.runtime.graph import Graph
from floorcast.settings import Settings
from floorcast.store.store import Feature
from floorcast.studies.visible_speakers.tracking import CONTEXT_ROWS

FOLDER, NETWORK, ABOUT, YUNET = "estimator", "network.onnx", "about.json", "yunet.onnx"
BLOCK_ROWS = 256

Rows = Mapping[str, np.ndarray]


class About(Settings):
    """What an estimator was trained on."""

    faces: tuple[str, Feature]  # by name
    direction: tuple[str, Feature] | None
    direction_width: int
    folds: dict[str, int]  # by recording


def track_inputs(faces: Rows, array: Rows | None, direction_width: int) -> dict[str, np.ndarray]:
    """The network's inputs, each [T, slots, ...], from the features `faces` and `direction`."""
    rows, slots = faces["age"].shape
    loudness = (array or faces)["loudness"]
    silence = np.zeros((1, PICTURES_PER_ROW, direction_width), np.float16)
    direction = array["values"] if array else silence
    return {
        "motion": faces["motion"],
        "age": faces["age"],
        "place": faces["boxes"][..., ::2].mean(axis=-1),
        "loudness": np.broadcast_to(loudness[:, None], (rows, slots, *loudness.shape[1:])),
        "direction": np.broadcast_to(direction[:, None], (rows, slots, *direction.shape[1:])),
    }


def with_past(rows: np.ndarray, count: int, state: dict[str, Any], key: str) -> np.ndarray:
    """`rows` after the `count` that came before them; zeros where none did."""
    past = state.get(key, np.zeros((count, *rows.shape[1:]), rows.dtype))
    joined = np.concatenate([past, rows])
    state[key] = joined[-count:].copy()
    return joined


class Estimator:
    def __init__(self, folder: Path) -> None:
        self.about = About.parse(read_json(folder / ABOUT), folder / ABOUT)
        self._graph = Graph(folder / NETWORK, threads=1)

    def speaking(
        self, faces: Rows, array: Rows | None, fold: int | None, state: dict[str, Any]
    ) -> np.ndarray:
        """[T, slots] probabilities, 0 where no face is visible.

        A session that was trained on names its `fold`; for any other, all folds' networks vote.
        """
        inputs = track_inputs(faces, array, self.about.direction_width)
        speaking = np.zeros(faces["visible"].shape, np.float32)
        for start in range(0, len(speaking), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            rows = {k: with_past(v[block], CONTEXT_ROWS, state, k) for k, v in inputs.items()}
            used = faces["visible"][block].any(axis=0)
            if used.any():
                tracks = {k: v.swapaxes(0, 1)[used] for k, v in rows.items()}
                logits = self._graph.run(tracks)["logits"][:, :, int(array is not None), -1]
                logit = logits.mean(axis=-1) if fold is None else logits[..., fold]
                speaking[block, used] = (1 + np.tanh(logit.T / 2)) / 2
        return speaking * faces["visible"]
