"""A window that a person has labelled is theirs: no model and no import labels it again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from floorcast.annotations.table import PERSON, Annotation, Annotations, Moment, add_annotations
from floorcast.corpora.recording import Recording
from floorcast.metrics.reference import window_marked
from floorcast.timeline.rows import ROW_MS, first_row_at
from floorcast.timeline.windows import find_windows

SETTLED = ("confirmed", "corrected")


def labelled_by_people(
    history: Iterable[Annotation], recordings: Mapping[str, Recording]
) -> set[Moment]:
    """The opening of each window that holds a person's label, at whatever time within it."""
    by_place = defaultdict(list)
    for row in history:
        if (row.source == PERSON or row.review in SETTLED) and row.moment.recording in recordings:
            by_place[row.moment.recording, row.moment.kind].append(row.moment)
    openings: set[Moment] = set()
    for (name, kind), theirs in by_place.items():
        for view in recordings[name].views:
            if rows := [first_row_at(m.time_ms) for m in theirs if m.concerns(name, view.wearer)]:
                windows = find_windows(recordings[name].labels(view), kind)
                marked = window_marked(windows, np.array(rows))
                for row in windows.start[marked[marked >= 0]].tolist():
                    openings.add(Moment(name, tuple(sorted(view.wearer)), kind, (row + 1) * ROW_MS))
    return openings


def add_beside_people(
    path: Path, annotations: Iterable[Annotation], recordings: Mapping[str, Recording]
) -> int:
    """Add labels at windows' openings, except where the table, as it now is, has a person's."""
    theirs = labelled_by_people(Annotations(path).history if path.exists() else [], recordings)
    return add_annotations(path, (row for row in annotations if row.moment not in theirs))
