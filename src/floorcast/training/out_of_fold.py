"""Pool a run's folds: each recording is forecast by the fold that held it out."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.metrics.bootstrap import Figures, ratio
from floorcast.metrics.evaluate import Scorer
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.results import OUT_OF_FOLD, Line, read_metrics
from floorcast.metrics.thresholds import Fitted
from floorcast.store.folds import with_split
from floorcast.store.runs import Job, Run
from floorcast.store.seen import training_notes
from floorcast.store.store import Store
from floorcast.timeline.forecast import Forecast


class PooledFolds(Run):
    """A folded run, read as if its forecasts were those of its folds."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.path)
        self.held_out_by = {name: fold for fold in self.folds for name in fold.held_out}

    def store(self, *, sealed: bool = True) -> Store:
        return with_split(super().store(), self.held_out_by, OUT_OF_FOLD)

    def forecast(
        self, job: Job, recording: Recording, view: View, checkpoint: str = "kept"
    ) -> Forecast:
        return self.held_out_by[recording.name].forecast(job, recording, view, checkpoint)

    def training_notes(self) -> list[str]:
        found = (training_notes(f, f.store(sealed=False), OUT_OF_FOLD) for f in self.folds)
        return sorted(set().union(*found))

    def mean_lines(self) -> list[Line]:
        """For a task that leaves figures and no forecasts: their means, weighted by count."""
        groups: dict[tuple[Any, ...], list[Line]] = defaultdict(list)
        for fold in self.folds:
            for line in read_metrics(fold.path / "metrics.csv"):
                if line.split == OUT_OF_FOLD:
                    groups[line[:6]].append(line)
        notes, means = [*self.training_notes(), "mean_of_folds"], []
        for lines in groups.values():
            values, counts = np.array([(line.value, line.count) for line in lines]).T
            count = counts[np.isfinite(values)].sum()
            value = float(ratio(np.nansum(values * counts), count))
            note = " ".join(dict.fromkeys([*lines[0].note.split(), *notes]))
            means.append(lines[0]._replace(value=value, count=int(count), note=note))
        return means


def pooled_figures(
    scorer: Scorer, forecast: Forecast, fitted: Sequence[Mapping[str, Fitted]], rows: Sequence[int]
) -> Figures:
    """Each view fires at its own fold's thresholds. `fitted` and `rows` are by view."""
    figures, scores = scorer.figures(forecast, {}), event_scores(forecast)
    by_target: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for kind, first in fitted[0].items():
        for target in first.thresholds:
            if all(kind in own and target in own[kind].thresholds for own in fitted):
                each = [own[kind].thresholds[target] for own in fitted]
                by_target[target][kind] = np.repeat(each, rows)
    for target, thresholds in by_target.items():
        fires = {
            kind: (score >= thresholds[kind]).astype(float) if kind in thresholds else score
            for kind, score in scores.items()
        }
        decided = dataclasses.replace(forecast, enter=fires["entry"], yield_=fires["yield"])
        halfway = {kind: Fitted(thresholds={target: 0.5}, rule="") for kind in thresholds}
        for key, figure in scorer.event_figures(decided, halfway).items():
            if key[0].endswith(f"_for_{target}"):
                figures[key] = figure
            for kind, each_row in thresholds.items():
                if key[0].endswith(f"{kind}_threshold_for_{target}"):
                    figures[key] = figure._replace(value=float(each_row.mean()))
    return figures
