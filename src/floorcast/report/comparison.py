"""Paired differences between two conditions of any runs."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import write_text
from floorcast.metrics.bootstrap import Estimate
from floorcast.metrics.dense import METRICS
from floorcast.metrics.reference import TIMELINES
from floorcast.metrics.results import OUT_OF_FOLD, write_difference_table
from floorcast.report.budgets import unequal_among
from floorcast.report.caveats import NOTES
from floorcast.report.dense import HORIZONS
from floorcast.report.results import Entrant
from floorcast.report.same_rows import Choice, on_same_rows, one_condition, paired_difference
from floorcast.report.tables import Table
from floorcast.report.wording import (
    capital,
    counted,
    metric_name,
    number,
    sentences,
    with_interval,
)

EVENT_METRICS = ("false_entry_at_50", "false_entry_at_80", "false_yield_at_50", "false_yield_at_80")
VAP = ("vap_shift_hold_accuracy", "vap_shift_prediction_auc", "vap_backchannel_prediction_auc")
SHOWN = (("map", "0.2"), *((m, "mean") for m in METRICS), *((m, "") for m in EVENT_METRICS + VAP))


class Comparison:
    """First minus second, in points."""

    def __init__(self, first: Entrant, second: Entrant) -> None:
        self.first, self.second, self.split = first, second, first.results.split

    def difference(
        self, metric: str = "map", horizon: str = "mean", timeline: str = "causal_valid"
    ) -> Estimate:
        """It has `value`, `low`, `high` and `per_seed`. Event metrics ignore `horizon`."""
        found = paired_difference(self.first, self.second, metric, horizon, timeline)
        if found is None:
            raise FloorcastError(f"these runs keep no interval for {metric_name(metric, horizon)}")
        return found

    def table(self) -> Table:
        pair, strong = (self.first, self.second), set()
        rows: list[Any] = []
        for metric, horizon, difference in self._differences(SHOWN, "causal_valid"):
            means = [number(e.results.mean(e.condition, metric, horizon)) for e in pair]
            if is_clear(difference):
                strong.add((len(rows), 3))
            name = capital(metric_name(metric, horizon))
            rows.append([name, *means, with_interval(difference, sign="+")])
        header = ["Metric", self.first.name, self.second.name, "Difference"]
        title = f"{self.first.name} \N{MINUS SIGN} {self.second.name}"
        caption = sentences("Lower false rates are better.", qualifiers(pair))
        return Table(title, header, rows, caption, strong=frozenset(strong))

    def __str__(self) -> str:
        return self.table().text()

    def write(self, path: str | Path) -> None:
        """A .csv has every horizon on both timelines, as a run's differences.csv does."""
        path = Path(path)
        if path.suffix.lower() == ".csv":
            write_difference_table(path, list(self._rows()))
        elif form := {".md": Table.markdown, ".tex": Table.latex}.get(path.suffix.lower()):
            write_text(path, form(self.table()))
        else:
            raise FloorcastError(f"{path}: a comparison ends in .csv, .md or .tex")

    def _differences(
        self, wanted: Sequence[tuple[str, str]], timeline: str
    ) -> Iterator[tuple[str, str, Estimate]]:
        for metric, horizon in wanted:
            if all(metric in entrant.results.metrics for entrant in (self.first, self.second)):
                found = paired_difference(self.first, self.second, metric, horizon, timeline)
                if found is not None:
                    yield metric, horizon, found

    def _rows(self) -> Iterator[list[Any]]:
        wanted = list(dict.fromkeys([*itertools.product(METRICS, HORIZONS), *SHOWN]))
        pair = self.first, self.second
        note = " ".join(sorted({note for e in pair for note in e.results.notes(e.condition)}))
        for timeline in TIMELINES:
            for metric, horizon, found in self._differences(wanted, timeline):
                place = self.first.name, self.second.name, self.split, timeline, metric, horizon
                per_seed = json.dumps(np.round(found.per_seed, 4).tolist())
                yield [*place, found.value, found.low, found.high, per_seed, note]


def compare(
    first: Choice, second: Choice, split: str | None = None, mode: str | None = None
) -> Comparison:
    """Each is "RUN:CONDITION" or (run, condition). It takes no new look at the test split."""
    return Comparison(*on_same_rows([one_condition(first), one_condition(second)], split, mode))


def is_clear(difference: Estimate) -> bool:
    return bool(difference.sign) and difference.seeds_agree


def qualifiers(shown: Sequence[Entrant]) -> str:
    """What must travel with figures of these conditions."""
    results = shown[0].results
    units = counted(results.scores.units, results.scores.unit_kind.removesuffix("s"))
    units += " of 60 s" * (results.scores.unit_kind == "blocks")
    split = "out of fold" if results.split == OUT_OF_FOLD else results.split
    mode = next((f", {e.results.mode} view" for e in shown if e.results.mode), "")
    seeds = {tuple(entrant.results.run.seeds) for entrant in shown}
    notes = {e.name: e.results.notes(e.condition) for e in shown}
    marks = []
    for note, text in NOTES.items():
        if marked := [name for name, own in notes.items() if note in own]:
            marks.append(text if len(marked) == len(notes) else f"{', '.join(marked)}: {text}")
    return sentences(
        f"In percent, on the causal-valid timeline. Split: {split}{mode}.",
        "Their valid rows differ, so all are scored on those that they share." * results.narrowed,
        f"Differences are paired, with 95% intervals from resampling {units}.",
        "Their seeds differ, so differences are between means over seeds." * (len(seeds) > 1),
        "One seed is a screen, not a finding." * (min(map(len, seeds)) == 1),
        unequal_among(shown),
        *marks,
    )
