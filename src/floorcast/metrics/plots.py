"""The data behind a report's event plots, as JSON can hold it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from floorcast.metrics.baselines import baseline_peaks, tune_rule, window_curve
from floorcast.metrics.bootstrap import Figures
from floorcast.metrics.evaluate import Scorer
from floorcast.metrics.events import IN_SAMPLE
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.reference import Events
from floorcast.metrics.survival import reliability
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import HORIZONS_S, ROW_S
from floorcast.timeline.windows import COMPETING

CURVE_RECALLS = range(1, 101)
WORST = 10


def event_plots(
    scorer: Scorer, forecast: Forecast, figures: Figures, views: Sequence[tuple[str, str]]
) -> list[dict[str, Any]]:
    """One entry for each kind. `views` names the pool's views, by recording and view."""
    scores, heads = event_scores(forecast), {"entry": forecast.enter, "yield": forecast.yield_}
    plots = []
    for kind, events in scorer.reference.events.items():
        held = events.held(scores[kind])
        baselines = baseline_peaks(events, scorer.rules.get(kind) or tune_rule(events))
        plot = {
            "kind": kind,
            "source": "horizons" if heads[kind] is None else "head",
            "curve": _curve(events, held.max(axis=1)),
            "baselines": {name: _curve(events, peaks) for name, peaks in baselines.items()},
            "points": _points(kind, figures),
            "reliability": reliability(events.windows, held),
            "incidence": _incidence(kind, figures, scorer.bootstrap.units),
            "worst": _worst(events, held, views),
        }
        plots.append(_plain(plot))
    return plots


def _curve(events: Events, peaks: np.ndarray) -> dict[str, list[float]]:
    curve = window_curve(events, peaks)
    if not (curve.positives[-1] and curve.negatives[-1]):
        return {"recall": [], "false_rate": []}
    rates = [float(curve.false_rate_at(recall)) for recall in CURVE_RECALLS]
    return {"recall": [0, *CURVE_RECALLS], "false_rate": [0, *rates]}


def _points(kind: str, figures: Figures) -> list[dict[str, Any]]:
    prefix = f"{kind}_threshold_for_"
    targets = [metric.removeprefix(prefix) for metric, _ in figures if metric.startswith(prefix)]
    return [
        {
            "target": target.removesuffix(f"_{IN_SAMPLE}"),
            "in_sample": IN_SAMPLE in figures[prefix + target, ""].notes,
            **{
                name: figures[f"{kind}_{name}_for_{target}", ""].value
                for name in ("threshold", "recall", "false_rate")
            },
        }
        for target in targets
    ]


def _incidence(kind: str, figures: Figures, units: int) -> dict[str, Any]:
    curves: dict[str, Any] = {"time_s": HORIZONS_S}
    for name in ("event", "competing"):
        steps = [figures[f"{kind}_incidence_{name}", str(horizon)] for horizon in HORIZONS_S]
        low, high = zip(*(step.interval(units) for step in steps), strict=True)
        curves |= {name: [step.value for step in steps], f"{name}_low": low, f"{name}_high": high}
    return curves


def _worst(
    events: Events, held: np.ndarray, views: Sequence[tuple[str, str]]
) -> list[dict[str, Any]]:
    windows, peaks = events.windows, held.max(axis=1)
    competing = np.flatnonzero(windows.outcome == COMPETING)
    worst = []
    for index in competing[np.argsort(-peaks[competing], kind="stable")[:WORST]]:
        view, row = events.pool.locate(windows.start[index])
        ages = {"start_s": 0, "end_s": windows.length[index], "time_s": held[index].argmax()}
        times = {name: (row + 1 + age) * ROW_S for name, age in ages.items()}
        recording, name = views[view]
        worst.append({"recording": recording, "view": name, **times, "score": peaks[index]})
    return worst


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return None if np.isnan(value) else round(value, 4)
    return value
