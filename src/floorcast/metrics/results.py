"""The files that scoring leaves in a run.

metrics.csv         one value a line
differences.csv     the recipe's comparisons, with intervals
scores/SPLIT.npz    each estimate's bootstrap draws, so that any two can be compared later
scores/SPLIT.json   how they were drawn, and the data for event plots
"""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, write_text
from floorcast.formats.tables import read_table, write_table
from floorcast.metrics.bootstrap import Estimate, Figures
from floorcast.metrics.dense import METRICS
from floorcast.metrics.protocol import PROTOCOL

OUT_OF_FOLD = "out_of_fold"  # every recording outside test, each from the fold that held it out
SPLITS = ("calibration", "select", OUT_OF_FOLD, "test")
DIFFERENCE_COLUMNS = (
    *("first", "second", "split", "timeline", "metric", "horizon_s"),
    *("value", "low", "high", "per_seed", "note"),
)
DECIMALS = 10


class Line(NamedTuple):
    condition: str
    seed: int | None
    split: str
    timeline: str
    metric: str
    horizon_s: str  # 0.2 to 2.0, mean, or empty
    value: float  # NaN if undefined
    count: int  # type: ignore[assignment]
    note: str  # words with spaces between


def make_label(condition: str, checkpoint: str = "kept", mode: str = "") -> str:
    return condition + ("" if checkpoint == "kept" else f"@{checkpoint}") + (mode and f"/{mode}")


def split_label(label: str) -> tuple[str, str, str]:
    """The condition, the checkpoint (`kept` or `last`), and the mode if the run has both."""
    rest, _, mode = label.partition("/")
    condition, _, checkpoint = rest.partition("@")
    return condition, checkpoint or "kept", mode


def figure_lines(
    place: tuple[str, int | None, str, str], figures: Figures, units: int, notes: Sequence[str]
) -> Iterator[Line]:
    """`place` is the first four cells. An event rate is followed by its interval's ends."""
    for (metric, horizon), figure in figures.items():
        values = {metric: figure.value}
        if figure.draws is not None and metric not in METRICS and not _is_aside(metric):
            values[f"{metric}_low"], values[f"{metric}_high"] = figure.interval(units)
        note = " ".join(dict.fromkeys([*figure.notes, *notes]))
        for name, value in values.items():
            yield Line(*place, name, horizon, value, figure.size, note)


def _is_aside(metric: str) -> bool:
    return bool(re.search("baseline_|_in_sample$", metric))


def read_metrics(path: Path) -> list[Line]:
    table = read_table(path, Line._fields)
    cells = zip(*map(table.text, Line._fields), strict=True)
    return [
        Line(c, int(seed) if seed else None, s, t, m, h, float(value or "nan"), int(count), note)
        for c, seed, s, t, m, h, value, count, note in cells
    ]


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    write_table(path, Line._fields, map(_cells, lines))


def write_metrics(path: Path, lines: Iterable[Line]) -> None:
    """Replace the splits that `lines` hold, and keep the others."""
    _write_splits(path, Line._fields, list(lines))


def add_notes(path: Path, split: str, notes: Sequence[str]) -> None:
    """Mark every line of a split."""
    lines = [
        line._replace(note=" ".join(dict.fromkeys([*line.note.split(), *notes])))
        for line in read_metrics(path)
        if line.split == split
    ]
    write_metrics(path, lines)


def write_differences(run: Path, rows: Sequence[Sequence[Any]]) -> None:
    _write_splits(run / "differences.csv", DIFFERENCE_COLUMNS, rows)


def write_difference_table(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    write_table(path, DIFFERENCE_COLUMNS, map(_cells, rows))


def _cells(row: Sequence[Any]) -> list[Any]:
    return [
        ("" if math.isnan(cell) else round(float(cell), DECIMALS))
        if isinstance(cell, float | np.floating)
        else cell
        for cell in row
    ]


def _write_splits(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    column = header.index("split")
    written, kept = {row[column] for row in rows}, []
    if path.exists():
        table = read_table(path, header)
        earlier = zip(*(table.columns[name] for name in header), strict=True)
        kept = [[*map(_unread, row)] for row in earlier if row[column] not in written]
    merged = sorted([*kept, *map(_cells, rows)], key=lambda row: SPLITS.index(row[column]))
    write_table(path, header, merged)


def _unread(cell: str) -> str | float:
    """A negative number goes back as a number, which needs no guard against being a formula."""
    return float(cell) if re.fullmatch(r"-[\d.]+(e-\d+)?", cell) else cell


@dataclass
class Scores:
    """One split's estimates and plot data."""

    labels: list[str] = field(default_factory=list)
    units: int = 0
    unit_kind: str = ""  # recordings or blocks
    protocol: dict[str, Any] = field(default_factory=PROTOCOL.copy)
    inputs: dict[str, str] = field(default_factory=dict)  # hashes of the mask and the annotations
    samples: dict[str, tuple[int, str]] = field(default_factory=dict)  # units and pairing
    sizes: dict[str, int] = field(default_factory=dict)  # windows or pairs behind each estimate
    events: list[dict[str, Any]] = field(default_factory=list)
    draws: dict[str, np.ndarray] = field(default_factory=dict)

    def add_seed(
        self, label: str, timeline: str, figures: Figures, units: int, pairing: str
    ) -> None:
        self.labels = list(dict.fromkeys([*self.labels, label]))
        self.samples[_key(label, timeline)] = units, pairing
        for (metric, horizon), figure in figures.items():
            wanted = metric in ("map", "onset_ap", "offset_ap") or horizon in ("", "0.2", "mean")
            if figure.draws is not None and wanted and not re.search("in_sample|incidence", metric):
                key = _key(label, timeline, metric, horizon)
                self.draws[key] = np.vstack([*self.draws.get(key, ()), figure.draws])
                self.sizes[key] = int(figure.size)

    def has(self, label: str, metric: str, horizon: str = "") -> bool:
        return _key(label, "causal_valid", metric, horizon) in self.draws

    def estimate(
        self, label: str, metric: str, horizon: str = "", timeline: str = "causal_valid"
    ) -> Estimate:
        key = _key(label, timeline, metric, horizon)
        if key not in self.draws:
            raise FloorcastError(
                f"there is no estimate of {metric} {horizon} for {label}; "
                f"the conditions are {', '.join(self.labels)}"
            )
        return Estimate(
            self.draws[key], *self.samples[_key(label, timeline)], self.sizes.get(key, 0)
        )

    def difference(
        self,
        first: str,
        second: str,
        metric: str,
        horizon: str = "",
        timeline: str = "causal_valid",
    ) -> Estimate:
        where = metric, horizon, timeline
        return self.estimate(first, *where) - self.estimate(second, *where)


def _key(*parts: str) -> str:
    return "|".join(parts)


def differences(
    lines: Sequence[Line], scores: Scores, comparisons: Iterable[Sequence[str]]
) -> Iterator[list[Any]]:
    """The rows of differences.csv for one split. Each carries the notes of both its sides."""
    notes = {_key(n.condition, n.timeline, n.metric, n.horizon_s): n.note for n in lines}
    for (first, second), key in itertools.product(comparisons, scores.draws):
        label, timeline, metric, horizon = key.split("|")
        condition, checkpoint, mode = split_label(label)
        other = make_label(second, checkpoint, mode)
        other_key = _key(other, timeline, metric, horizon)
        if condition == first and other_key in scores.draws and "baseline_" not in metric:
            found = scores.difference(label, other, metric, horizon, timeline)
            per_seed = json.dumps(np.round(found.per_seed, 4).tolist())
            note = " ".join(dict.fromkeys(f"{notes[key]} {notes[other_key]}".split()))
            place = label, other, lines[0].split, timeline, metric, horizon
            yield [*place, found.value, found.low, found.high, per_seed, note]


def write_scores(run: Path, split: str, scores: Scores) -> None:
    with atomic(run / "scores" / f"{split}.npz") as draft:
        np.savez(draft, allow_pickle=False, **scores.draws)
    fields = {name: value for name, value in vars(scores).items() if name != "draws"}
    write_text(run / "scores" / f"{split}.json", json.dumps(fields))


def read_scores(run: str | Path, split: str) -> Scores:
    path = Path(run) / "scores" / f"{split}.json"
    if not path.is_file():
        raise FloorcastError(f"{run} has no scores for {split}")
    with np.load(path.with_suffix(".npz")) as draws:
        return Scores(**json.loads(path.read_bytes()), draws=dict(draws))
