"""Score a run's forecasts. Views of different modes are never pooled."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.annotations.gate import gate_notes
from floorcast.annotations.table import Annotations
from floorcast.errors import FloorcastError
from floorcast.formats.files import write_json
from floorcast.formats.masks import read_mask
from floorcast.metrics import results
from floorcast.metrics.bootstrap import Bootstrap, Figures
from floorcast.metrics.dense import dense_figures
from floorcast.metrics.evaluate import OPPORTUNITY, Scorer
from floorcast.metrics.events import IN_SAMPLE
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.plots import event_plots
from floorcast.metrics.reference import TIMELINES, Pool, Reference
from floorcast.metrics.thresholds import THRESHOLDS, Calibration, fit, read_calibration
from floorcast.store.recipe import ScoringOptions
from floorcast.store.runs import Job, Run
from floorcast.store.seen import training_notes
from floorcast.store.store import Store
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Labels
from floorcast.training.out_of_fold import PooledFolds, pooled_figures
from floorcast.training.recipe import condition_options
from floorcast.training.scored_views import ScoredViews, views_by_mode

RESCORED = "rescored"  # the annotations were given after the look


def checked_scoring(options: ScoringOptions, store: Store) -> ScoringOptions:
    """With whole paths. It refuses before training what would fail after it."""
    if options.annotations:
        Annotations(options.annotations).check(store)
    for name, entry in store.entries.items():
        if options.mask and (entry.split != "train" or entry.calibration):
            read_mask(options.mask, name, entry.rows)
    paths = {key: value.resolve() for key, value in options if isinstance(value, Path)}
    return options.changed(paths, "scoring")


def select_map(
    labels: Sequence[Labels], probs: Sequence[np.ndarray], valid: Sequence[np.ndarray]
) -> float:
    """Causal-valid mean mAP, in percent."""
    reference = Reference(Pool(labels), "causal_valid", np.concatenate(valid))
    return dense_figures(reference, np.concatenate(probs))["map", "mean"].value


def score_run(run: Run, store: Store, splits: list[str]) -> None:
    """Write these splits' results, and keep the others'. Only `calibration` fits thresholds."""
    if "calibration" in splits:
        calibrate(run, store)
    _write(run, _score_splits(run, store, splits, run.recipe.scoring))


def score_out_of_fold(run: PooledFolds) -> None:
    scoring = _PooledScoring(run, run.store(), results.OUT_OF_FOLD, run.recipe.scoring)
    _write(run, [(results.OUT_OF_FOLD, scoring.lines, scoring.scores)])


def rescore_test(run: Run, store: Store, annotations: Path, audit: Path | None) -> None:
    """Replace the test results with those of the same forecasts under these annotations."""
    changes = {"annotations": annotations, "audit": audit}
    options = run.recipe.scoring.changed(changes, "scoring")
    scoring = _SplitScoring(run, store, "test", options)
    before = results.read_scores(run.path, "test").samples
    if scoring.scores.samples != {key: tuple(sample) for key, sample in before.items()}:
        raise FloorcastError(
            f"the test recordings of {store.path} have changed since {run.path} was tested, so "
            "scoring them takes a new look"
        )
    lines = [
        line._replace(note=f"{line.note} {RESCORED}".strip())
        if line.metric.startswith(OPPORTUNITY)
        else line
        for line in scoring.lines
    ]
    _write(run, [("test", lines, scoring.scores)])


def _write(run: Run, scored: Iterable[tuple[str, list[results.Line], results.Scores]]) -> None:
    lines: list[results.Line] = []
    differences: list[list[Any]] = []
    for split, split_lines, scores in scored:
        results.write_scores(run.path, split, scores)
        lines += split_lines
        differences += results.differences(split_lines, scores, run.recipe.comparisons)
    results.write_metrics(run.path / "metrics.csv", lines)
    if run.recipe.comparisons:
        results.write_differences(run.path, differences)


def rescore(run: Run, changes: Mapping[str, Any]) -> list[results.Line]:
    """A finished run's `select` lines under other scoring settings. The run is left as it is."""
    options = run.recipe.scoring.changed(changes, "scoring")
    scored = _score_splits(run, run.store(), ["select"], options)
    return [line for _, lines, _ in scored for line in lines]


def calibrate(run: Run, store: Store) -> None:
    """Fit and write each job's thresholds."""
    options = run.recipe.scoring
    modes: dict[Job, dict[str, Any]] = {job: {} for job in run.jobs}
    for mode, views in views_by_mode(run, store, "calibration").items():
        scored = ScoredViews(run, views, options.mask)
        for job in run.jobs:
            scores, events = event_scores(scored.forecast(job)), scored.causal_valid.events
            modes[job][mode] = {kind: fit(events[kind], scores[kind], options) for kind in events}
    notes = training_notes(run, store, "calibration")
    for job in run.jobs:
        calibration = Calibration(
            fitted_on=store.names("calibration"),
            notes=notes,
            inputs=options.inputs,
            modes=modes[job],
        )
        write_json(run.folder(job) / THRESHOLDS, calibration.model_dump(mode="json"))


def _score_splits(
    run: Run, store: Store, splits: list[str], options: ScoringOptions
) -> Iterator[tuple[str, list[results.Line], results.Scores]]:
    done: dict[tuple[str, ...], _SplitScoring] = {}  # calibration may be select itself
    for split in sorted(splits, key=lambda split: split != "select"):
        if views_by_mode(run, store, split):
            names = tuple(store.names(split))
            if names not in done:
                done[names] = _SplitScoring(run, store, split, options)
            scoring = done[names]
            yield split, [line._replace(split=split) for line in scoring.lines], scoring.scores


class _SplitScoring:
    """Holds one job's forecasts at a time."""

    def __init__(self, run: Run, store: Store, split: str, options: ScoringOptions) -> None:
        self.run, self.split, self.options = run, split, options
        self.calibration = self._shared_calibration()
        if split == "test" and self.calibration.inputs != options.inputs:
            raise FloorcastError(f"{options.mask} has changed since the thresholds were fitted")
        in_sample = not set(self.calibration.fitted_on).isdisjoint(store.names(split))
        self.fitted_notes = (IN_SAMPLE,) * in_sample + tuple(self.calibration.notes)
        self.notes = self._training_notes(store)
        self.notes += ["synthetic"] * bool(store.facts.get("synthetic"))
        self.oracles = _oracle_conditions(run)
        self.annotations = Annotations(options.annotations) if options.annotations else None
        self.lines: list[results.Line] = []
        self.scores = results.Scores(inputs=options.inputs)
        if self.annotations:
            self.annotations.check(store)
            self.scores.inputs["annotations"] = self.annotations.version
        by_mode = views_by_mode(run, store, split)
        both = len({*by_mode, *self.calibration.modes, *views_by_mode(run, store, "select")}) > 1
        for mode, views in by_mode.items():
            self._score_mode(ScoredViews(run, views, options.mask), mode, mode if both else "")

    def _score_mode(self, views: ScoredViews, mode: str, shown_mode: str) -> None:
        valid = self._scorer(views, mode)
        full = None
        if not views.full.same_as(views.causal_valid):
            full = dataclasses.replace(valid, reference=views.full)
        pairings = [views.pairing(views.full), views.pairing(views.causal_valid)]
        self.scores.unit_kind, self.scores.units = views.pool.unit_kind, views.pool.units
        for job, checkpoint in self._checkpoints():
            label = results.make_label(job.condition, checkpoint, shown_mode)
            notes = self.notes + ["oracle"] * (job.condition in self.oracles)
            forecast = views.forecast(job, checkpoint)
            figures_by = self._figures(job, checkpoint, mode, views, forecast)
            on_valid = figures_by(valid)
            on_full = figures_by(full) if full else on_valid
            for timeline, figures, pairing in zip(
                TIMELINES, (on_full, on_valid), pairings, strict=True
            ):
                place = label, job.seed, self.split, timeline
                self.lines += results.figure_lines(place, figures, views.pool.units, notes)
                self.scores.add_seed(label, timeline, figures, views.pool.units, pairing)
            plots = event_plots(valid, forecast, on_valid, views.names)
            self.scores.events += [{"condition": label, "seed": job.seed} | p for p in plots]

    def _shared_calibration(self) -> Calibration:
        """For what all jobs have alike: where they were fitted, and the baseline rules."""
        return _calibration(self.run, self.run.jobs[0])

    def _training_notes(self, store: Store) -> list[str]:
        return training_notes(self.run, store, self.split)

    def _figures(
        self, job: Job, checkpoint: str, mode: str, views: ScoredViews, forecast: Forecast
    ) -> Callable[[Scorer], Figures]:
        fitted = _calibration(self.run, job).modes.get(mode, {}) if checkpoint == "kept" else {}
        return lambda scorer: scorer.figures(forecast, fitted)

    def _scorer(self, views: ScoredViews, mode: str) -> Scorer:
        bootstrap = Bootstrap(views.pool.units, self.options.resamples)
        rules = {kind: fitted.rule for kind, fitted in self.calibration.modes.get(mode, {}).items()}
        scorer = Scorer(views.causal_valid, bootstrap, self.options, rules, self.fitted_notes)
        if self.annotations:
            places = [(r.name, view.wearer, r.rows) for r, view in views.views]
            scorer.opportunities = self.annotations.marked_rows(places)
            scorer.opportunity_notes = gate_notes(self.annotations, self.options.audit)
        return scorer

    def _checkpoints(self) -> Iterator[tuple[Job, str]]:
        for job in self.run.jobs:
            yield job, "kept"
            if self.split == "select" and (self.run.folder(job) / "forecasts-last").is_dir():
                yield job, "last"


class _PooledScoring(_SplitScoring):
    run: PooledFolds

    def _shared_calibration(self) -> Calibration:
        """It has no rule, so that baseline is tuned on the scored windows, and marked so."""
        each = [_calibration(fold, self.run.jobs[0]) for fold in self.run.folds]
        return Calibration(
            notes=sorted({note for own in each for note in own.notes}),
            modes={mode: {} for own in each for mode in own.modes},
        )

    def _training_notes(self, store: Store) -> list[str]:
        return self.run.training_notes()

    def _figures(
        self, job: Job, checkpoint: str, mode: str, views: ScoredViews, forecast: Forecast
    ) -> Callable[[Scorer], Figures]:
        by_fold = {fold: _calibration(fold, job).modes.get(mode, {}) for fold in self.run.folds}
        fitted = [by_fold[self.run.held_out_by[recording.name]] for recording, _ in views.views]
        rows = [recording.rows for recording, _ in views.views]
        return lambda scorer: pooled_figures(scorer, forecast, fitted, rows)


def _calibration(run: Run, job: Job) -> Calibration:
    return read_calibration(run.folder(job) / THRESHOLDS)


def _oracle_conditions(run: Run) -> set[str]:
    oracles = {name for name, feature in run.features.items() if feature.oracle}
    if not oracles:
        return set()
    conditions = condition_options(run.recipe, run.path)
    return {name for name, options in conditions.items() if options.features & oracles}
