"""Labels and forecasts from plain arrays.

Labels are [T] classes, [T, 3] one-hot classes, or [T, 2] for whether the wearer and others speak.
A forecast is [T, 10, 3] probabilities.
"""

import dataclasses
from typing import Any

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, OTHERS, WEARER, Labels, cutoffs_s

ROUNDING = 1e-4  # by which probabilities may pass 0 or 1


def as_views(labels: Any, forecasts: Any) -> tuple[list[Labels], list[Forecast]]:
    """One view or several. The forecasts say which, as the labels' shape alone cannot."""
    if isinstance(forecasts, Forecast) or (len(forecasts) and _is_row(forecasts[0])):
        labels, forecasts = [labels], [forecasts]
    views = [labels] if isinstance(labels, Labels) else [_labels(view) for view in labels]
    parts = [_forecast(part) for part in forecasts]
    if list(map(len, views)) != list(map(len, parts)) or not any(map(len, views)):
        raise FloorcastError("each view needs a forecast with as many rows as its labels")
    return views, parts


def _is_row(first: Any) -> bool:
    return not isinstance(first, Forecast) and np.ndim(first) < 3


def _labels(given: Any) -> Labels:
    if isinstance(given, Labels):
        return given
    array = np.asarray(given)
    binary = np.isin(array, (0, 1)).all()
    if binary and array.shape[1:] == (2,):
        return Labels.unbroken(*array.T)
    if binary and array.shape[1:] == (len(CLASSES),) and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    if array.ndim != 1 or array.dtype == bool or not np.isin(array, range(len(CLASSES))).all():
        raise FloorcastError(
            "labels must be [T] classes (0 background, 1 wearer, 2 others), the same one-hot, "
            "or [T, 2] of 0 and 1 for whether the wearer and others speak"
        )
    labels = Labels.unbroken(array == WEARER, array == OTHERS)
    return dataclasses.replace(labels, overlap_known=False)


def _forecast(given: Any) -> Forecast:
    if isinstance(given, Forecast):
        return given
    probs = np.asarray(given, float)
    if probs.shape[1:] != (HORIZONS, len(CLASSES)):
        raise FloorcastError(f"a forecast must have the shape [T, 10, 3], not {list(probs.shape)}")
    if not (abs(probs - 0.5) <= 0.5 + ROUNDING).all():
        raise FloorcastError("a forecast must hold probabilities from 0 to 1, not logits or NaN")
    return Forecast(cutoffs_s(len(probs)), np.full((len(probs), 2), np.nan), probs)
