"""A finished run's figures on one split, by condition."""

import copy
import difflib
import functools
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.metrics.bootstrap import Estimate
from floorcast.metrics.reference import check_timeline
from floorcast.metrics.results import (
    OUT_OF_FOLD,
    Line,
    Scores,
    read_metrics,
    read_scores,
    split_label,
)
from floorcast.store.runs import Run
from floorcast.store.store import INDEX as STORE_INDEX
from floorcast.store.store import Store

# A report is about the first that was scored.
SPLITS = ("test", OUT_OF_FOLD, "select", "calibration")


def scored_lines(run: Run) -> list[Line]:
    run.refuse_fold()
    if not (run.path / "metrics.csv").is_file():
        raise FloorcastError(f"{run.path} is unfinished; give the same `run` command again")
    return read_metrics(run.path / "metrics.csv")


def find_store(run: Run, *, sealed: bool = True) -> Store | None:
    """None for a run that was copied away from its store, which can still be reported."""
    places = (run.path / run.index["store_from_run"], Path(run.index["store"]))
    return run.store(sealed=sealed) if any((p / STORE_INDEX).is_file() for p in places) else None


class Results:
    """A run with views of both modes is scored in each; `mode` picks one, by default `group`."""

    narrowed = False  # scored again, on the rows that it shares with other runs

    def __init__(self, run: Run | str | Path, split: str | None = None, mode: str | None = None):
        self.run = run if isinstance(run, Run) else Run(run)
        lines = scored_lines(self.run)
        self.splits = [name for name in SPLITS if any(line.split == name for line in lines)]
        if not self.splits or (split and split not in self.splits):
            advice = "; `freeze` and `test` score it" * (split == "test" or not self.splits)
            raise FloorcastError(f"{self.run.path} has no scores on {split or 'any split'}{advice}")
        self.split = split or self.splits[0]
        lines = [line for line in lines if line.split == self.split]
        parts = {label: split_label(label) for label in {line.condition for line in lines}}
        self.modes = sorted({part[2] for part in parts.values()})
        _require("mode", mode or "group", ("group", "pair"))
        self.mode = mode if mode in self.modes else self.modes[0]
        self._labels = {part[:2]: label for label, part in parts.items() if part[2] == self.mode}
        self._lines: dict[tuple[str, ...], list[Line]] = defaultdict(list)
        for line in lines:
            self._lines[line.condition, line.timeline, line.metric, line.horizon_s].append(line)
        self.metrics = list(dict.fromkeys(line.metric for line in lines))
        self._spellings = {
            metric.removesuffix("_in_sample").replace(*kinds) + suffix
            for metric in self.metrics
            for suffix in ("", "_in_sample")
            for kinds in (("entry", "yield"), ("yield", "entry"))
        }
        self._horizons = {""} | {line.horizon_s for line in lines}

    @functools.cached_property
    def scores(self) -> Scores:
        return read_scores(self.run.path, self.split)

    @functools.cached_property
    def store(self) -> Store | None:
        return find_store(self.run)

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        return self.run.recipe.comparisons

    @property
    def trained_on_split(self) -> bool:
        """Whether the compared conditions themselves learned from the rows they are scored on."""
        if self.split == "calibration":
            return any("seen_in_training" in self.notes(name) for name in self.run.conditions)
        return self.split in self.run.recipe.train_on

    def scored_again(self, lines: Sequence[Line], scores: Scores) -> "Results":
        """With these in place of the causal-valid lines, and of the scores."""
        other = copy.copy(self)
        other.scores, other.narrowed = scores, True
        other._lines = defaultdict(list, {k: v for k, v in self._lines.items() if k[1] == "full"})
        for line in lines:
            other._lines[line.condition, line.timeline, line.metric, line.horizon_s].append(line)
        return other

    def label(self, condition: str, checkpoint: str = "kept") -> str:
        """The condition's name in metrics.csv; empty if it was not scored."""
        return self._labels.get((condition, checkpoint), "")

    def lines(
        self,
        condition: str,
        metric: str = "map",
        horizon: str = "mean",
        timeline: str = "causal_valid",
        checkpoint: str = "kept",
    ) -> list[Line]:
        """One for each seed. A metric that has no horizons ignores `horizon`."""
        self._check(condition, metric, horizon)
        _require("checkpoint", checkpoint, ("kept", "last"))
        key = (self.label(condition, checkpoint), check_timeline(timeline), metric)
        return self._lines.get((*key, horizon)) or self._lines.get((*key, ""), [])

    def mean(self, condition: str, metric: str = "map", horizon: str = "mean", **of: str) -> float:
        """Over seeds. NaN if it is undefined, as yield is without overlaps."""
        lines = self.lines(condition, metric, horizon, **of)
        return float(np.mean([line.value for line in lines])) if lines else np.nan

    def notes(self, condition: str, metric: str = "map") -> set[str]:
        return {note for line in self.lines(condition, metric) for note in line.note.split()}

    def estimate(
        self,
        condition: str,
        metric: str = "map",
        horizon: str = "mean",
        timeline: str = "causal_valid",
    ) -> Estimate | None:
        """The figure with its interval, if it has one."""
        self._check(condition, metric, horizon)
        for at in (horizon, ""):
            if self.scores.has(self.label(condition), metric, at):
                return self.scores.estimate(self.label(condition), metric, at, timeline)
        return None

    def difference(
        self, first: str, second: str, metric: str = "map", horizon: str = "mean"
    ) -> Estimate | None:
        """First minus second, paired by seed and by resample."""
        minuend, subtrahend = (self.estimate(name, metric, horizon) for name in (first, second))
        return None if minuend is None or subtrahend is None else minuend - subtrahend

    def _check(self, condition: str, metric: str, horizon: str) -> None:
        """A metric is known if it was scored for either kind of window, in-sample or not."""
        _require("condition", condition, self.run.conditions)
        _require("metric", metric, self._spellings)
        _require("horizon", horizon, self._horizons)


def _require(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        close = difflib.get_close_matches(str(name).lower(), choices, n=12, cutoff=0)
        shown = close[:3] if len(choices) > 12 else sorted(filter(None, choices))
        raise FloorcastError(f"there is no {kind} {name!r}; try {', '.join(map(repr, shown))}")


class Entrant(NamedTuple):
    """A condition as it is named in a table, which may hold those of several runs."""

    name: str
    results: Results
    condition: str


def entrants(results: Results, prefix: str = "") -> list[Entrant]:
    return [Entrant(prefix + name, results, name) for name in results.run.conditions]
