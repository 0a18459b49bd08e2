"""Another system's forecast for one view, as NumPy arrays.

An .npz holds `probs` [T, 10, 3], and may hold `enter`, `yield` and `valid` [T] and `now` [T, 2].
An .npy holds probabilities alone: [T, 10, 3], or as EgoSpeak's code saves them.
"""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import reading
from floorcast.formats.lfs import refuse_pointer
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, cutoffs_s

SUFFIXES = (".npz", ".npy")
SHAPES = {"probs": (HORIZONS, len(CLASSES)), "enter": (), "yield": (), "valid": (), "now": (2,)}
ROUNDING = 0.02  # of a sum of three probabilities in 16 bits, or with two decimals
LSTR_WORKING_ROWS = 40


def read_forecast_arrays(path: Path, rows: int) -> Forecast:
    """`extras["valid"]` is always there. An invalid row that holds NaN gets equal probabilities."""
    arrays = _load(path)
    if path.suffix.lower() == ".npy":
        arrays = _from_egospeak(arrays["probs"], rows)
    for name, array in arrays.items():
        _check_shape(path, name, array, rows)
    valid = arrays.pop("valid", np.ones(rows, bool))
    if not np.isin(valid, (0, 1)).all():
        raise FloorcastError(f"{path}: valid must hold 0 and 1 only")
    valid = valid.astype(bool)
    now = arrays.pop("now", np.full((rows, 2), np.nan, np.float32))
    found = {name: _probabilities(path, name, array, valid) for name, array in arrays.items()}
    heads = found.get("enter"), found.get("yield")
    return Forecast(cutoffs_s(rows), now, found["probs"], *heads, {"valid": valid})


def _load(path: Path) -> dict[str, np.ndarray]:
    refuse_pointer(path)
    with reading(path):
        try:
            loaded = np.load(path, mmap_mode="r")
            if isinstance(loaded, np.ndarray):
                return {"probs": loaded}
            with loaded:
                keys = {key.lower().removesuffix("_"): key for key in loaded.files}
                arrays = {name: loaded[keys[name]] for name in SHAPES if name in keys}
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise FloorcastError(f"{path}: not a whole NumPy file of numbers") from None
    if "probs" not in arrays:
        raise FloorcastError(f"{path} has no array named probs; it has {', '.join(keys) or 'none'}")
    return arrays


def _from_egospeak(saved: np.ndarray, rows: int) -> dict[str, np.ndarray]:
    """Its GRU and Mamba leave out the last ten rows, which no dense metric scores.

    Its transformer saves [T, 3, 10] by the row that is forecast, not the row that forecasts. Until
    its working memory is full it saves outputs that have seen that row, and those are dropped.
    """
    if saved.dtype.kind != "f":
        return {"probs": saved}
    probs, row = np.full((rows, *SHAPES["probs"]), np.nan, saved.dtype), np.arange(rows)
    valid = row < rows - HORIZONS
    if saved.shape == (rows - HORIZONS, *SHAPES["probs"]):
        probs[valid] = saved
    elif saved.shape[1:] == (len(CLASSES), HORIZONS) and len(saved) == rows:
        valid &= row >= LSTR_WORKING_ROWS - 1
        for k in range(HORIZONS):
            probs[valid, k] = saved[row[valid] + 1 + k, :, k]
    else:
        return {"probs": saved}
    return {"probs": probs, "valid": valid}


def _check_shape(path: Path, name: str, array: np.ndarray, rows: int) -> None:
    if array.dtype.kind not in "biuf":
        raise FloorcastError(f"{path}: {name} holds {array.dtype}, not numbers")
    if array.ndim and array.shape[1:] == SHAPES[name] and len(array) != rows:
        raise FloorcastError(
            f"{path}: {name} has the wrong length: {len(array)} rows, where the recording has "
            f"{rows}, one for each 0.2 s"
        )
    if array.shape != (rows, *SHAPES[name]):
        raise FloorcastError(
            f"{path}: {name} has the shape {list(array.shape)}, not {[rows, *SHAPES[name]]}"
        )


def _probabilities(path: Path, name: str, given: np.ndarray, valid: np.ndarray) -> np.ndarray:
    array = np.array(given, np.float64 if given.dtype.itemsize > 4 else np.float32)
    flat = array.reshape(len(array), -1)
    unknown = ~np.isfinite(flat).all(axis=1)
    for row in np.flatnonzero(unknown & valid):
        raise FloorcastError(f"{path}: {name} is NaN or infinite at row {row}, which is valid")
    array[unknown | (~valid & ~flat.any(axis=1))] = 1 / len(CLASSES) if name == "probs" else 0
    if array.min() < -1e-4 or array.max() > 1 + 1e-4:
        raise FloorcastError(
            f"{path}: {name} runs from {array.min():.3g} to {array.max():.3g}, so it seems to hold "
            f"logits, not probabilities; apply a {'softmax' if name == 'probs' else 'sigmoid'}"
        )
    if name == "probs":
        for row, k in np.argwhere(abs(array.sum(axis=-1) - 1) > ROUNDING)[:1]:
            raise FloorcastError(
                f"{path}: the three probabilities at row {row} add up to "
                f"{array[row, k].sum():.3g}, not 1; if they are logits, apply a softmax"
            )
    return array
