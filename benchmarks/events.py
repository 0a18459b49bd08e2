"""The bundled model's entries and yields on AMI's group views, beside the baselines.

The target is not to fall behind the release, with no recall over 5 points below what was asked.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import floorcast
from benchmarks._bundled import DEVELOPMENT, ami_test_store, forecast_view, views_of
from benchmarks._common import Size, ami_store, data
from floorcast.annotations.ami import ami_annotations
from floorcast.annotations.table import Annotations, add_annotations
from floorcast.corpora.recording import Recording, View
from floorcast.metrics.baselines import BASELINES
from floorcast.metrics.bootstrap import Bootstrap, Estimate, Figures
from floorcast.metrics.evaluate import OPPORTUNITY, Scorer
from floorcast.metrics.protocol import RECALLS
from floorcast.metrics.reference import Pool, Reference
from floorcast.metrics.thresholds import parse_calibration
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.windows import KINDS

RECALL_TOLERANCE = 5
# Version 0.1.0's reduction of the best baseline's false rate, in percent.
RELEASED = {"select": {"entry": 39.6, "yield": 38.8}, "test": {"entry": 34.8, "yield": 45.0}}


def main(size: Size) -> dict[str, Any]:
    model = floorcast.load()
    fitted = parse_calibration(model.thresholds, "the bundled model").modes["group"]
    store, split = (ami_test_store("events"), "test") if size.test else (ami_store(), "select")
    meetings = [store.recording(name) for name in store.names(split)[:: 4 if size.quick else 1]]
    views = views_of(meetings, "group")
    pool = Pool([r.labels(view) for r, view in views], [r.name for r, _ in views])
    forecast = Forecast.join([forecast_view(model, *view) for view in views])
    scorer = Scorer(
        Reference(pool, "causal_valid"),
        Bootstrap(pool.units),
        rules={kind: own.rule for kind, own in fitted.items()},
        opportunities=_opportunities(meetings, views),
    )
    figures = scorer.event_figures(forecast, fitted)
    found = {
        prefix + kind: _compared(figures, prefix, kind, pool.units)
        for prefix in ("", OPPORTUNITY)
        for kind in KINDS
    }
    misses = [r - found[k][f"recall_for_{r}"][0] for k in KINDS for r in RECALLS]
    reduced = all(found[k]["reduction_percent"][0] >= RELEASED[split][k] for k in KINDS)
    return {
        "split": split,
        **found,
        "uncovered_starts": round(figures["uncovered_starts", ""].value, 1),
        "entries_over_speech_per_hour": round(
            figures["entry_over_speech_per_hour_for_recall_50", ""].value, 1
        ),
        "notes": [DEVELOPMENT, "opportunity results are provisional"]
        + ["the thresholds are in_sample"] * (not size.test),
        "target_met": reduced and max(misses) <= RECALL_TOLERANCE,
    }


def _opportunities(
    meetings: Sequence[Recording], views: Sequence[tuple[Recording, View]]
) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.csv"
        add_annotations(path, ami_annotations(data("ami/ami_manual.zip"), meetings, "group"))
        return Annotations(path).marked_rows([(r.name, view.wearer, r.rows) for r, view in views])


def _compared(figures: Figures, prefix: str, kind: str, units: int) -> dict[str, Any]:
    """A list is a value with its 95% interval."""

    def value(metric: str) -> float:
        return round(float(figures[prefix + metric, ""].value), 3)

    def estimate(metric: str) -> Estimate:
        return Estimate(np.array([figures[prefix + metric, ""].draws]), units)

    def ends(found: Estimate, scale: int = 1) -> list[float]:
        return [round(scale * end, 1) for end in (found.value, found.low, found.high)]

    metric = f"false_{kind}_at_50"
    baselines = {name: estimate(f"baseline_{name}_{metric}") for name in BASELINES}
    best = min(baselines.values(), key=lambda baseline: baseline.value)
    found = {
        "windows": {n: value(f"{kind}_windows_{n}") for n in ("event", "competing", "none")},
        "false_at_50": ends(estimate(metric)),
        "false_at_50_with_none": value(f"{metric}_with_none"),
        "baselines": {name: round(baseline.value, 1) for name, baseline in baselines.items()},
        "reduction_percent": ends((best - estimate(metric)) / best, 100),
        "brier": value(f"{kind}_brier"),
        "brier_prior": value(f"{kind}_brier_prior"),
    }
    for recall in RECALLS:
        for name in ("recall", "false_rate"):
            found[f"{name}_for_{recall}"] = ends(estimate(f"{kind}_{name}_for_recall_{recall}"))
    return found
