"""Whether forecasts seem to be in another class order, or shifted in time."""

import itertools
from collections.abc import Sequence

import numpy as np

from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, Labels

LEAST_CHANGES = 20  # of class; with fewer there is no telling
LEAST_CORRELATION = 0.15
SHIFTS = np.arange(-3, 4)  # positive is early
PEAK_RATIO = 3  # perception that lags by part of a row responds at both rows, and must pass
STANDARD_ERRORS = 5


def misalignment(labels: Sequence[Labels], forecasts: Sequence[Forecast]) -> str:
    """The suspicion, to follow "the forecasts", or nothing."""
    responses = np.concatenate([*map(_responses, labels, forecasts)])
    if len(responses) < LEAST_CHANGES:
        return ""
    return _class_order(labels, forecasts) or _shift(responses)


def _class_order(labels: Sequence[Labels], forecasts: Sequence[Forecast]) -> str:
    """Every column that moves must follow its new class, and better than it follows its own."""
    pairs = [
        np.hstack([forecast.probs[:-1, 0], np.eye(len(CLASSES))[own.classes[1:]]])[
            forecast.extras["valid"][:-1]
        ]
        for own, forecast in zip(labels, forecasts, strict=True)
    ]
    with np.errstate(divide="ignore", invalid="ignore"):  # a column may be constant
        found = np.nan_to_num(np.corrcoef(np.concatenate(pairs).T))[: len(CLASSES), len(CLASSES) :]
    columns = np.arange(len(CLASSES))
    order = np.array(max(itertools.permutations(columns), key=lambda o: found[columns, o].sum()))
    gain = (found[columns, order] - np.maximum(found.diagonal(), 0))[order != columns]
    if len(gain) and gain.min() > LEAST_CORRELATION:
        seen = ", ".join(CLASSES[index] for index in order)
        return f"seem to be in another class order: {seen}, in place of {', '.join(CLASSES)}"
    return ""


def _responses(labels: Labels, forecast: Forecast) -> np.ndarray:
    """[changes, 2, shifts]: how far the forecast moves towards the new class around each change.

    A forecast follows the present, so that all horizons move when the class does, or it foresees
    it, so that each moves by its own lead. Both are measured.
    """
    classes, valid = labels.classes, forecast.extras["valid"]
    change = np.flatnonzero(np.diff(classes)) + 1
    k = np.arange(HORIZONS)
    leads = np.stack([0 * k, 1 + k])[:, None] + SHIFTS[:, None]
    change = change[(change > leads.max()) & (change < len(classes) + leads.min())]
    row = change[:, None, None, None] - leads
    old, new = (classes[change + at][:, None, None, None] for at in (-1, 0))
    before, after = (
        forecast.probs[row + at, k, new] - forecast.probs[row + at, k, old] for at in (-1, 0)
    )
    return ((after - before) * (valid[row] & valid[row - 1])).sum(axis=-1, dtype=float)


def _shift(responses: np.ndarray) -> str:
    means = responses.mean(axis=0)
    kind, peak = np.unravel_index(means.argmax(), means.shape)
    on_time = responses[:, kind, SHIFTS == 0][:, 0]
    excess = responses[:, kind, peak] - on_time
    clear = excess.mean() > STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
    if not (clear and means[kind, peak] > PEAK_RATIO * max(on_time.mean(), 0)):
        return ""
    rows = "a row" if abs(SHIFTS[peak]) == 1 else f"{abs(SHIFTS[peak])} rows"
    side = "early, and so see the future" if SHIFTS[peak] > 0 else "late"
    return f"seem to be shifted by {rows}: they come {side}"
