"""The bundled forecaster on AMI's annotations, beside persistence and a plain two-layer GRU."""

import dataclasses
from typing import Any

import floorcast
from benchmarks._bundled import (
    DENSE,
    ami_persistence,
    ami_test_store,
    forecast_view,
    headline,
    views_of,
)
from benchmarks._common import Size, ami_store
from floorcast.corpora.recording import Recording, View
from floorcast.runtime.stages._base import SIDES

# Mean mAP at least, then false entry and false yield at 50% recall at most. All but the first
# are the figures of the plain GRU on `select`.
TARGETS = {
    ("group", True): (71.5, 10.5, 31.0),
    ("group", False): (69.6, 13.0, 39.0),
    ("pair", True): (70.8, 12.5, 30.6),
    ("pair", False): (69.7, 15.5, 34.7),
}


def _pooled(recording: Recording, view: View) -> tuple[Recording, View]:
    """With one name for each side."""

    def side(speaker: str) -> str:
        return SIDES[speaker not in view.wearer]

    speech = [span._replace(speaker=side(span.speaker)) for span in recording.speech or []]
    words = [word._replace(speaker=side(word.speaker)) for word in recording.words]
    return dataclasses.replace(recording, speech=speech, words=words), view._replace(
        wearer=SIDES[:1]
    )


def main(size: Size) -> dict[str, Any]:
    store, split = (ami_test_store("ami"), "test") if size.test else (ami_store(), "select")
    meetings = [store.recording(name) for name in store.names(split)[: 2 if size.quick else None]]
    model, figures, met = floorcast.load(), {}, True
    for (mode, words), (least_map, most_entry, most_yield) in TARGETS.items():
        views = views_of(meetings, mode)
        labels = [recording.labels(view) for recording, view in views]
        own = headline(labels, [forecast_view(model, *view, words) for view in views])
        # What the GRU is given, and all that sound or a stream can give.
        pooled = headline(labels, [forecast_view(model, *_pooled(*view), words) for view in views])
        name = mode + ("_with_words" if words else "")
        figures |= {name: own, f"{name}_pooled": pooled}
        met &= own["mean_map"] >= least_map
        met &= own["false_entry_at_50"] <= most_entry and own["false_yield_at_50"] <= most_yield
        if not words:
            table = ami_persistence(mode, size)
            baseline = headline(
                labels, [table.forecast(view.wearer, view.others) for view in labels]
            )
            figures[f"{mode}_persistence"] = {name: baseline[name] for name in DENSE}
    return {"split": split, **figures, "target_met": met}
