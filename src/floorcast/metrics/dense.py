"""Dense metrics: average precision over pairs of a row and a horizon, pooled, in percent.

A score with no positive pair is undefined (NaN), and so is every mean that includes it.
"""

from collections.abc import Sequence

import numpy as np

from floorcast.metrics.bootstrap import Bootstrap, Figure, Figures
from floorcast.metrics.curves import Curve, centred
from floorcast.metrics.reference import Reference
from floorcast.timeline.rows import CLASSES, HORIZONS_S, WEARER

CLASS_METRICS = tuple(f"ap_{name}" for name in CLASSES)
METRICS = ("map", *CLASS_METRICS, "onset_ap", "offset_ap")


def average_precision(positive: np.ndarray, score: np.ndarray) -> float:
    """scikit-learn's `average_precision_score`, 0 to 1. It sorts values only, which is faster."""
    hits = np.sort(np.compress(positive, score))
    if not len(hits):
        return np.nan
    first_of_tie = np.flatnonzero(np.append(True, hits[1:] != hits[:-1]))
    reached = len(score) - np.searchsorted(np.sort(score), hits[first_of_tie])
    gained = np.diff(first_of_tie, append=len(hits))
    return float(gained @ ((len(hits) - first_of_tie) / reached) / len(hits))


def dense_figures(
    reference: Reference, probs: np.ndarray, bootstrap: Bootstrap | None = None
) -> Figures:
    """Each metric at each horizon, and its mean. `probs` is [T, 10, 3] over the pool's rows."""
    labels, classes = reference.pool.labels, reference.pool.labels.classes.astype(np.int8)

    def figure(positive: np.ndarray, score: np.ndarray, rows: np.ndarray) -> Figure:
        value = 100 * average_precision(positive, score)
        if bootstrap is None:
            return Figure(value, len(rows))
        curves = Curve.resampled(positive, score, reference.pool.unit[rows], bootstrap, False)
        return Figure(value, len(rows), centred(100 * curves.average_precision(), value))

    figures: Figures = {}
    for k, horizon in enumerate(map(str, HORIZONS_S)):
        rows = np.flatnonzero(reference.pairs[k])
        target, speaking = classes[rows + 1 + k], labels.wearer[rows]
        scores = [probs[:, k, index][rows] for index in range(len(CLASSES))]
        by_class = [figure(target == index, score, rows) for index, score in enumerate(scores)]
        will_speak, p_wearer, silent = target == WEARER, scores[WEARER], ~speaking
        onset = figure(will_speak[silent], p_wearer[silent], rows[silent])
        offset = figure(~will_speak[speaking], 1 - p_wearer[speaking], rows[speaking])
        found = [_mean(by_class, len(rows)), *by_class, onset, offset]
        figures |= {(metric, horizon): f for metric, f in zip(METRICS, found, strict=True)}
    ordered: Figures = {}
    for metric in METRICS:
        parts = {key: part for key, part in figures.items() if key[0] == metric}
        pairs = sum(part.size for part in parts.values())
        ordered |= parts | {(metric, "mean"): _mean(list(parts.values()), pairs)}
    return ordered


def _mean(parts: Sequence[Figure], size: int) -> Figure:
    draws = [part.draws for part in parts if part.draws is not None]
    value = float(np.mean([part.value for part in parts]))
    return Figure(value, size, np.mean(draws, axis=0) if draws else None)
