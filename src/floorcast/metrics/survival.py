"""Windows as competing risks, so that censored ones count for as long as they were seen.

Step k is the change from a window's k-th row to the next. A window of length L ends at step L. If
it is censored, that step was not seen, and it was at risk for L - 1 steps.
"""

import numpy as np

from floorcast.metrics.bootstrap import Bootstrap, ratio
from floorcast.timeline.windows import CENSORED, COMPETING, EVENT, MAX_ROWS, Windows

OUTCOMES = ("event", "competing", "none", "censored")
RELIABILITY_BINS = 10


def cumulative_incidence(windows: Windows, unit: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """Aalen-Johansen. [draws, 2, 10]: the chance of the event, and of a competing one, by step."""
    cell = windows.outcome * MAX_ROWS + windows.length - 1
    ended = bootstrap.counts(unit, cell, len(OUTCOMES) * MAX_ROWS)
    ended = ended.reshape(-1, len(OUTCOMES), MAX_ROWS)
    at_risk = _from_the_end(ended.sum(axis=1)) - ended[:, CENSORED]
    hazards = ended[:, [EVENT, COMPETING]] / np.maximum(at_risk, 1)[:, None]
    still_open = np.cumprod(1 - hazards.sum(axis=1), axis=1)
    open_before = np.column_stack([np.ones(len(ended)), still_open[:, :-1]])
    incidence = np.cumsum(hazards * open_before[:, None], axis=2)
    return np.where(at_risk[:, :1, None] > 0, incidence, np.nan)


def censoring_weights(windows: Windows) -> np.ndarray:
    """[N, 10]: for each row, one over the chance that its window is seen to its end.

    It is zero for censored windows, and past a window's last row.
    """
    censored = windows.outcome == CENSORED
    steps = windows.length - 1
    reaching = _from_the_end(np.bincount(steps, minlength=MAX_ROWS))
    lost = np.bincount(steps[censored], minlength=MAX_ROWS)
    seen = np.cumprod(1 - lost / np.maximum(reaching, 1))
    counted = windows.rows()[1] & ~censored[:, None]
    return np.where(counted, ratio(1, seen[steps, None]), 0)


def brier(windows: Windows, held: np.ndarray) -> float:
    """The censoring-weighted mean squared error of the [N, 10] forecasts in windows."""
    weights = censoring_weights(windows)
    errors = (held - (windows.outcome == EVENT)[:, None]) ** 2
    return float(ratio((weights * errors).sum(), weights.sum()))


def prior_by_age(windows: Windows) -> np.ndarray:
    """[10]: the best forecast that knows only how long the window has been open."""
    weights = censoring_weights(windows)
    return np.nan_to_num(ratio(weights[windows.outcome == EVENT].sum(axis=0), weights.sum(axis=0)))


def reliability(windows: Windows, held: np.ndarray) -> dict[str, np.ndarray]:
    """The mean forecast and the share of events, weighted, in each tenth that has rows."""
    weights = censoring_weights(windows)
    counted = weights > 0
    event = np.broadcast_to((windows.outcome == EVENT)[:, None], held.shape)[counted]
    weights, forecast = weights[counted], held[counted]
    tenth = np.clip(forecast * RELIABILITY_BINS, 0, RELIABILITY_BINS - 1).astype(int)
    _, bins, count = np.unique(tenth, return_inverse=True, return_counts=True)
    total = np.bincount(bins, weights)
    return {
        "forecast": np.bincount(bins, weights * forecast) / total,
        "observed": np.bincount(bins, weights * event) / total,
        "count": count,
    }


def _from_the_end(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
