"""The bundled forecaster on AMI's annotations, beside persistence and a plain two-layer GRU.

The GRU is compared with the pooled figures alone. The target is not to fall behind the release.
"""

from typing import Any

import floorcast
from benchmarks._bundled import (
    DENSE,
    DEVELOPMENT,
    ROUNDING,
    ami_persistence,
    ami_test_store,
    forecast_view,
    headline,
    pooled_view,
    views_of,
)
from benchmarks._common import Size, ami_store

COMPARED = ("mean_map", "false_entry_at_50", "false_yield_at_50")
# By mode and whether there are words. The GRU's are reported, on `select` with pooled speakers.
GRU = {
    ("group", True): (70.6, 11.2, 33.2),
    ("group", False): (69.6, 13.0, 39.0),
    ("pair", True): (70.8, 12.5, 30.6),
    ("pair", False): (69.7, 15.5, 34.7),
}
# Version 0.1.0's, pooled and then with each speaker named. On `test` it published only mAP.
RELEASED = {
    "select": {
        ("group", True): [(71.24, 10.8, 28.6), (71.80, 10.0, 24.2)],
        ("group", False): [(69.83, 13.1, 34.9), (70.32, 12.6, 28.7)],
        ("pair", True): [(71.23, 11.7, 24.2), (71.83, 11.3, 23.5)],
        ("pair", False): [(69.83, 15.4, 31.0), (70.36, 15.4, 28.5)],
    },
    "test": {
        ("group", True): [(71.59,), (71.97,)],
        ("group", False): [(70.65,), (70.98,)],
        ("pair", True): [(71.57,), (72.00,)],
        ("pair", False): [(70.57,), (70.98,)],
    },
}


def shortfalls(figures: dict[str, float], released: tuple[float, ...]) -> list[str]:
    return [
        name
        for name, before in zip(COMPARED, released, strict=False)
        if not (figures[name] - before) * (-1 if "false" in name else 1) >= -ROUNDING - 1e-9
    ]


def main(size: Size) -> dict[str, Any]:
    store, split = (ami_test_store("ami"), "test") if size.test else (ami_store(), "select")
    meetings = [store.recording(name) for name in store.names(split)[: 2 if size.quick else None]]
    model, figures, behind = floorcast.load(), {}, []
    for (mode, words), released in RELEASED[split].items():
        views, name = views_of(meetings, mode), mode + ("_with_words" if words else "")
        labels = [recording.labels(view) for recording, view in views]
        given = {f"{name}_pooled": [pooled_view(*view) for view in views], name: views}
        for (key, own), before in zip(given.items(), released, strict=True):
            figures[key] = headline(labels, [forecast_view(model, *view, words) for view in own])
            behind += [f"{key} {metric}" for metric in shortfalls(figures[key], before)]
        if split == "select" and not size.quick:
            pairs = zip(COMPARED, GRU[mode, words], strict=True)
            figures[f"{name}_pooled_minus_gru"] = {
                metric: round(figures[f"{name}_pooled"][metric] - gru, 2) for metric, gru in pairs
            }
        if not words:
            table = ami_persistence(mode, size)
            baseline = headline(
                labels, [table.forecast(view.wearer, view.others) for view in labels]
            )
            figures[f"{mode}_persistence"] = {name: baseline[name] for name in DENSE}
    verdict = {} if size.quick else {"behind_release": behind, "target_met": not behind}
    return {"split": split, **figures, "notes": [DEVELOPMENT], **verdict}
