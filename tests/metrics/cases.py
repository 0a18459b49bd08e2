"""Rows written out by hand, and random ones."""

import numpy as np

from floorcast.metrics.bootstrap import Bootstrap
from floorcast.metrics.evaluate import Scorer
from floorcast.metrics.reference import Pool, Reference
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Labels, cutoffs_s


def written(text):
    """A letter a row: . silence, w wearer, o others, b both. | is a gap; spaces mean nothing."""
    stretches = text.replace(" ", "").split("|")
    rows = np.array(list("".join(stretches)))
    stretch = np.repeat(np.arange(len(stretches)), list(map(len, stretches)))
    wearer, others = np.isin(rows, ["w", "b"]), np.isin(rows, ["o", "b"])
    return Labels(wearer, others, stretch, np.zeros(len(rows), bool))


def scored(digits):
    """A forecast whose `enter` and `yield` are a digit a row, in tenths."""
    scores = np.array([int(digit) / 10 for digit in digits if digit.isdigit()])
    rows = len(scores)
    probs = np.full((rows, 10, 3), 1 / 3)
    return Forecast(cutoffs_s(rows), np.full((rows, 2), np.nan), probs, scores, scores)


def figures(labels, forecast, fitted=None, usable=None, **settings):
    pool = Pool([labels])
    scorer = Scorer(Reference(pool, "causal_valid", usable), Bootstrap(pool.units, 0), **settings)
    found = scorer.event_figures(forecast, fitted or {})
    return {metric + (h and f"@{h}"): figure.value for (metric, h), figure in found.items()}


def random_labels(rng, rows, gaps=0):
    wearer, others = (rng.random((2, rows)) < 0.2).cumsum(axis=1) % [[3], [2]] == 1
    stretch = np.searchsorted(np.sort(rng.integers(1, rows, gaps)), np.arange(rows), side="right")
    return Labels(wearer, others, stretch, np.zeros(rows, bool))


def random_forecast(rng, labels, skill=0.5, decimals=6):
    odds = rng.random((len(labels), 10, 3)) + skill * np.eye(3)[labels.future()[0]]
    probs = (odds / odds.sum(axis=2, keepdims=True)).round(decimals)
    return Forecast(cutoffs_s(len(labels)), np.full((len(labels), 2), np.nan), probs)
