"""Arrays with the shapes of EgoSpeak's released ones.

The features are fixed random projections of log-mel and of a thumbnail. They are causal and a
model can learn from them, but no released weights fit them.
"""

import functools

import numpy as np

from floorcast.corpora.render.annotations import Records
from floorcast.corpora.render.options import WEARER_ID
from floorcast.frontend.logmel import log_mel
from floorcast.timeline.rows import BACKGROUND, CLASSES, OTHERS, WEARER

THUMBNAIL = (9, 16)


def targets(utterances: Records, frames: int) -> np.ndarray:
    """One clip's one-hot rows, by EgoSpeak's rule."""
    edges = np.arange(4, frames + 1, 4)
    classes = np.full(len(edges), BACKGROUND)
    for record in sorted(utterances, key=lambda record: record["Participant_ID"] == WEARER_ID):
        covers = (record["Start_Frame"] <= edges) & (edges < record["End_Frame"])
        classes[covers] = WEARER if record["Participant_ID"] == WEARER_ID else OTHERS
    return np.eye(len(CLASSES), dtype=np.float32)[classes]


def audio_features(mono: np.ndarray) -> np.ndarray:
    """[rows, 5120]: ten frames of 512."""
    mel = (log_mel(mono[None])[0] + 4) / 1.5
    return _project(mel, 512).reshape(len(mel), -1)


def thumbnail(picture: np.ndarray) -> np.ndarray:
    rows, columns = (
        (2 * np.arange(count) + 1) * size // (2 * count)
        for count, size in zip(THUMBNAIL, picture.shape, strict=False)
    )
    return picture[rows[:, None], columns].ravel()


def rgb_features(thumbnails: np.ndarray) -> np.ndarray:
    """[rows, 2048]."""
    return _project(thumbnails.astype(np.float32) / 128 - 1, 2048)


def _project(values: np.ndarray, width: int) -> np.ndarray:
    return np.maximum(values @ _weights(values.shape[-1], width), 0).astype(np.float16)


@functools.cache
def _weights(size: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((size, width), np.float32) / size**0.5
