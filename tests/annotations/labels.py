"""Tables of made-up labels."""

import random

from floorcast.annotations.opportunities import moments
from floorcast.annotations.table import Annotation, add_annotations


def chance(*parts):
    return random.Random(repr(parts)).random()


def write_labels(path, store, source="person", wrong=0.0, wrong_kinds=("entry", "yield")):
    """The same true labels each time, of which a share is turned over."""
    rows = []
    for name in store.names("select"):
        for moment in moments(store.recording(name), None):
            turned = moment.kind in wrong_kinds and chance(moment) < wrong
            label = "yes" if (chance(moment.time_ms) < 0.4) != turned else "no"
            rows.append(Annotation(moment, label, source, f"a {source}"))
    add_annotations(path, rows)
    return path
