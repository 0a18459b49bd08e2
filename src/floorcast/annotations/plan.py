"""An audit's plan: the version audited, the bar and the sample, all fixed before any verdict."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.annotations.opportunities import view_of
from floorcast.annotations.table import UNPARSED, UNSURE, Annotations, Moment
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json
from floorcast.metrics.reference import window_marked
from floorcast.settings import Settings, digest
from floorcast.store.store import Store
from floorcast.timeline.rows import first_row_at
from floorcast.timeline.windows import MAX_ROWS, find_windows

PLAN = "plan.json"


class Item(Settings):
    moment: Moment
    label: str
    rows: list[int]  # a verdict at any of them is about the same window


class Bar(Settings):
    """What each kind must reach."""

    kappa: float = Field(0.6, gt=0, le=1)
    kappa_low: float = Field(0.4, gt=0, lt=1)  # the low end of its 95% interval
    answered: float = Field(0.9, gt=0, le=1)  # of the sample, so hard items cannot be passed over


class Plan(Settings):
    labels: str  # where the table was
    version: str
    seed: int
    bar: Bar
    population: dict[str, dict[str, int]]  # by kind and label
    items: list[Item]

    @property
    def name(self) -> str:
        return f"audit-{digest(self.model_dump(mode='json'))}"

    def sealed(self) -> dict[str, Any]:
        return {"name": self.name} | self.model_dump(mode="json")


def read_plan(audit: Path) -> Plan:
    fields = read_json(audit / PLAN) if (audit / PLAN).is_file() else None
    if not isinstance(fields, dict):
        raise FloorcastError(f"{audit} is not an audit; `floorcast audit draw` makes one")
    name, plan = fields.pop("name", None), Plan.parse(fields, audit / PLAN)
    if name != plan.name:
        raise FloorcastError(f"{audit / PLAN} has changed since it was drawn; draw a new audit")
    return plan


def draw_plan(annotations: Annotations, store: Store, size: int, seed: int, bar: Bar) -> Plan:
    """Kinds get equal shares. Within one, a label's share goes with the root of its count."""
    annotations.check(store)
    if not annotations.current:
        raise FloorcastError(f"{annotations.path} has no annotations")
    strata: dict[str, dict[str, list[Moment]]] = defaultdict(lambda: defaultdict(list))
    for moment, annotation in annotations.current.items():
        label = UNSURE if annotation.label == UNPARSED else annotation.label
        strata[moment.kind][label].append(moment)
    rng, queue = np.random.default_rng(seed), []
    for by_label in strata.values():
        roots = sum(math.sqrt(len(members)) for members in by_label.values())
        for label, members in by_label.items():
            spacing = roots / math.sqrt(len(members))
            drawn = rng.permutation(len(members))[:size]
            queue += [(rank * spacing, members[at], label) for rank, at in enumerate(drawn)]
    chosen = sorted(queue)[:size]
    items = [
        Item(moment=moment, label=label, rows=_same_window(store.recording(moment[0]), moment))
        for _, moment, label in map(chosen.__getitem__, rng.permutation(len(chosen)))
    ]
    return Plan(
        labels=str(annotations.path.resolve()),
        version=annotations.version,
        seed=seed,
        bar=bar,
        population={
            kind: {label: len(members) for label, members in by_label.items()}
            for kind, by_label in sorted(strata.items())
        },
        items=items,
    )


def _same_window(recording: Recording, moment: Moment) -> list[int]:
    windows = find_windows(recording.labels(view_of(recording, moment)), moment.kind)
    row, reach = first_row_at(moment.time_ms), 2 * MAX_ROWS
    near = np.arange(row - reach, row + reach + 1)
    marked = window_marked(windows, near)
    return near[marked == marked[reach]].tolist() if marked[reach] >= 0 else [row]
