"""The bundled forecaster on Switchboard's and ICSI's annotations, against version 0.1.0's.

That version trained on neither. Both get the words, and each person by name.
"""

from typing import Any

import floorcast
from benchmarks._bundled import forecast_view, headline, views_of
from benchmarks._common import Size, zipped_store
from floorcast.formats.files import file_digest
from floorcast.runtime.manifest import BUNDLED, FORECASTER
from floorcast.store.ledger import open_test

MODES = {"switchboard": "pair", "icsi": "group"}
# Mean mAP, and false entry and false yield at 50, measured with this code.
RELEASED = {
    "select": {"switchboard": (61.04, 15.22, 24.55), "icsi": (66.78, 4.91, 25.37)},
    "test": {"switchboard": (60.09, 14.9, 23.29), "icsi": (70.27, 4.74, 25.0)},
}


def main(size: Size) -> dict[str, Any]:
    model, split, figures = floorcast.load(), "test" if size.test else "select", {}
    for name, mode in MODES.items():
        store = zipped_store(name)
        if size.test:
            store = open_test(store, "benchmarks corpora", file_digest(BUNDLED / FORECASTER))
        views = views_of(
            map(store.recording, store.names(split)[: 1 if size.quick else None]), mode
        )
        labels = [recording.labels(view) for recording, view in views]
        figures[name] = headline(labels, [forecast_view(model, *view) for view in views])
    calls, (mean_map, entry, yield_) = figures["switchboard"], RELEASED[split]["switchboard"]
    met = calls["mean_map"] >= mean_map + 2 and calls["false_entry_at_50"] <= 0.75 * entry
    met &= calls["false_yield_at_50"] <= 0.8 * yield_
    met &= figures["icsi"]["mean_map"] >= RELEASED[split]["icsi"][0] + 1
    return {"split": split, **figures, "released": RELEASED[split], "target_met": met}
