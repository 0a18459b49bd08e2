"""The metrics beside scikit-learn's, the paired bootstrap's time, and AMI's baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks._bundled import ami_persistence, views_of
from benchmarks._common import Size, ami_store, cpu_seconds
from floorcast.metrics.bootstrap import Bootstrap
from floorcast.metrics.dense import dense_figures
from floorcast.metrics.evaluate import Scorer, evaluate
from floorcast.metrics.reference import Pool, Reference
from floorcast.metrics.results import Scores
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, HORIZONS_S, WEARER, Labels, cutoffs_s

EASYCOM_TEST_ROWS = (6_942, 7_706, 8_400)
AMI_KEYS = [(metric, "mean") for metric in ("map", "onset_ap", "offset_ap")] + [
    (f"baseline_timer_false_{kind}_at_{recall}", "")
    for kind in ("entry", "yield")
    for recall in (50, 80)
]
AMI_EXPECTED = {  # persistence and the timer on `select`, from a separate implementation
    "group": (55.8, 9.7, 40.3, 55.5, 86.1, 54.6, 83.7),
    "pair": (55.7, 30.1, 31.1, 57.3, 87.8, 54.4, 84.1),
}


def main(size: Size) -> dict[str, Any]:
    rows = 100_000 if size.quick else 1_000_000
    labels = _made_up_labels(rows, 0)
    probs = _made_up_forecast(labels, 0).probs
    probs[:, 1::2] = probs[:, 1::2].round(2)  # every other horizon is full of ties
    found: dict[str, Any] = {}

    def timed(name: str, work: Callable[[], object], repeats: int) -> float:
        return cpu_seconds(lambda: found.update({name: work()}), repeats)

    own_s = timed("own", lambda: dense_figures(Reference(Pool([labels]), "full"), probs), 3)
    peer_s = timed("peer", lambda: _with_scikit_learn(labels, probs), 1)
    error = max(abs(found["own"][key].value - value) for key, value in found["peer"].items())
    bootstrap_s, ami_error = _paired_comparison_s(), _ami_error(size)
    return {
        "rows": rows,
        "dense_s": round(own_s, 3),
        "scikit_learn_s": round(peer_s, 2),
        "speedup": round(peer_s / own_s, 1),
        "largest_difference_points": error,
        "paired_bootstrap_s": round(bootstrap_s, 2),
        "ami_baselines_largest_difference_points": round(ami_error, 2),
        "target_met": error < 1e-9
        and peer_s >= 5 * own_s
        and bootstrap_s < 10
        and ami_error <= 0.3,
    }


def _made_up_labels(rows: int, seed: int) -> Labels:
    switches = np.random.default_rng(seed).random((2, rows)) < 0.1
    return Labels.unbroken(*(switches.cumsum(axis=1) % [[4], [2]] == 1))


def _made_up_forecast(labels: Labels, seed: int) -> Forecast:
    odds = np.random.default_rng(seed).random((len(labels), HORIZONS, len(CLASSES)), np.float32)
    odds += 0.4 * np.eye(len(CLASSES), dtype=np.float32)[labels.future()[0]]
    now = np.column_stack([labels.wearer, labels.others]).astype(np.float32)
    return Forecast(cutoffs_s(len(labels)), now, odds / odds.sum(axis=2, keepdims=True))


def _with_scikit_learn(labels: Labels, probs: np.ndarray) -> dict[tuple[str, str], float]:
    classes, speaking, values = labels.classes, labels.wearer[:-HORIZONS], {}
    for k, horizon in enumerate(map(str, HORIZONS_S)):
        target, scores = classes[1 + k :][: len(speaking)], probs[:-HORIZONS, k]
        tasks = {f"ap_{name}": (target == c, scores[:, c]) for c, name in enumerate(CLASSES)}
        tasks["onset_ap"] = target[~speaking] == WEARER, scores[~speaking, WEARER]
        tasks["offset_ap"] = target[speaking] != WEARER, 1 - scores[speaking, WEARER]
        for metric, task in tasks.items():
            values[metric, horizon] = 100 * average_precision_score(*task)
    return values


def _paired_comparison_s() -> float:
    """Two models, 1,000 resamples, and an interval for every dense and event difference."""
    views = [_made_up_labels(rows, seed) for seed, rows in enumerate(EASYCOM_TEST_ROWS)]
    models = {
        name: Forecast.join([_made_up_forecast(view, seed) for view in views])
        for seed, name in enumerate("ab")
    }

    def compare() -> list[tuple[float, float]]:
        pool, scores = Pool(views), Scores()
        scorer = Scorer(Reference(pool, "causal_valid"), Bootstrap(pool.units, 1000))
        for name, forecast in models.items():
            figures = scorer.figures(forecast, {})
            scores.add_seed(name, "causal_valid", figures, pool.units, "")
        differences = [scores.difference("a", "b", *k) for k in figures if scores.has("a", *k)]
        return [(difference.low, difference.high) for difference in differences]

    return cpu_seconds(compare, 2)


def _ami_error(size: Size) -> float:
    store, errors = ami_store(), []
    for mode, expected in AMI_EXPECTED.items():
        views = views_of(map(store.recording, store.names("select")), mode)
        labels, table = [r.labels(view) for r, view in views], ami_persistence(mode, size)
        values = evaluate(labels, [table.forecast(view.wearer, view.others) for view in labels])
        print(mode, {key[0]: round(values[key], 2) for key in AMI_KEYS})
        errors += [abs(values[key] - want) for key, want in zip(AMI_KEYS, expected, strict=True)]
    return max(errors)
