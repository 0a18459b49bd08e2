"""EgoSpeak's released features and targets, memory-mapped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.corpora.recording import ImportedFeature
from floorcast.errors import FloorcastError
from floorcast.formats.files import file_digest
from floorcast.formats.lfs import refuse_pointer
from floorcast.settings import digest
from floorcast.studies.easycom.sessions import SESSIONS, SYNTHETIC, Session, find_root
from floorcast.timeline.rows import CLASSES

RGB, AUDIO = "egospeak-rgb", "egospeak-audio"
FOLDERS = {RGB: "rgb_kinetics_resnet50", AUDIO: "audio_wav2vec2"}
TARGETS = "target_perframe"
BLOCK_ROWS = 1024


class Released(NamedTuple):
    classes: dict[Session, np.ndarray]
    synthetic: bool
    features: dict[str, ImportedFeature]  # empty if the store has them already


def read_released(source: Path) -> Released:
    root = find_root(source, "EasyCom", TARGETS)
    classes = {session: _read_classes(_path(root, TARGETS, session.name)) for session in SESSIONS}
    by_name = {session.name: own for session, own in classes.items()}
    features = {name: read_feature(root, folder, by_name) for name, folder in FOLDERS.items()}
    return Released(classes, (root / SYNTHETIC).exists(), features)


def _path(root: Path, folder: str, name: str) -> Path:
    return root / folder / f"{name}.npy"


def read_array(path: Path) -> np.ndarray:
    if not path.is_file():
        raise FloorcastError(f"{path} is missing; every session is needed")
    refuse_pointer(path)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise FloorcastError(f"{path}: not a whole NumPy array of numbers ({error})") from None
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise FloorcastError(
            f"{path}: expected numbers of shape [rows, width], not {array.dtype} {array.shape}"
        )
    return array


def _read_classes(path: Path) -> np.ndarray:
    targets = read_array(path)
    if targets.shape[1] != len(CLASSES):
        raise FloorcastError(f"{path} has {targets.shape[1]} columns; expected {len(CLASSES)}")
    classes = np.asarray(targets.argmax(axis=1), np.int8)
    for row in np.flatnonzero((targets != np.eye(len(CLASSES))[classes]).any(axis=1)):
        raise FloorcastError(f"{path}: row {row} is {targets[row].tolist()}, which is not one-hot")
    return classes


def read_feature(root: Path, folder: str, classes: dict[str, np.ndarray]) -> ImportedFeature:
    paths = {session: _path(root, folder, session) for session in classes}
    arrays = {session: read_array(path) for session, path in paths.items()}
    width = int(np.median([array.shape[1] for array in arrays.values()]))
    for session, array in arrays.items():
        if len(array) != len(classes[session]):
            raise FloorcastError(
                f"{paths[session]} has {len(array)} rows, but {_path(root, TARGETS, session)} "
                f"has {len(classes[session])}"
            )
        if array.shape[1] != width:
            raise FloorcastError(
                f"{paths[session]} is {array.shape[1]} wide, but other sessions are {width}"
            )
        _check_finite(paths[session])
    identity = {"files": digest([file_digest(path) for path in paths.values()])}
    return ImportedFeature(identity, {s: {"values": array} for s, array in arrays.items()})


def _check_finite(path: Path) -> None:
    array = read_array(path)  # a mapping of its own, so that its pages are given back
    for start in range(0, len(array), BLOCK_ROWS):
        for row in np.flatnonzero(~np.isfinite(array[start : start + BLOCK_ROWS]).all(axis=1)):
            raise FloorcastError(f"{path}: row {start + row} is NaN or infinite")
