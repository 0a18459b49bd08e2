"""Conditions of any runs, on one split and on the rows that all of them could forecast."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.masks import read_mask
from floorcast.metrics.bootstrap import Bootstrap, Estimate
from floorcast.metrics.evaluate import Scorer
from floorcast.metrics.plots import event_plots
from floorcast.metrics.reference import Pool, Reference
from floorcast.metrics.results import OUT_OF_FOLD, Line, figure_lines
from floorcast.metrics.thresholds import THRESHOLDS, Calibration, read_calibration
from floorcast.report.results import SPLITS, Entrant, Results
from floorcast.store.folds import with_split
from floorcast.store.ledger import reopen_test
from floorcast.store.runs import INDEX, Job, Run
from floorcast.store.seal import seal_of
from floorcast.timeline.forecast import Forecast

# A run for all its conditions, or one of them as "RUN:CONDITION" or (run, condition).
Choice = str | Path | Run | tuple[str | Path | Run, str]
Views = list[tuple[Recording, View]]


def conditions_of(choice: Choice) -> list[tuple[Run, str]]:
    if not isinstance(choice, tuple):
        choice = choice, ""
        if not isinstance(choice[0], Run) and not (Path(choice[0]) / INDEX).is_file():
            path, _, condition = str(choice[0]).rpartition(":")
            choice = (path, condition) if path else choice
    run = choice[0] if isinstance(choice[0], Run) else Run(choice[0])
    if not run.recipe.forecasts:
        raise FloorcastError(f"{run.path} is not a forecaster's run, so it has no forecasts")
    if choice[1] and choice[1] not in run.conditions:
        raise FloorcastError(
            f"{run.path} has no condition {choice[1]}; it has {', '.join(run.conditions)}"
        )
    return [(run, name) for name in run.conditions if choice[1] in ("", name)]


def one_condition(choice: Choice) -> tuple[Run, str]:
    first, *others = conditions_of(choice)
    if others:
        run = first[0]
        raise FloorcastError(f"give {run.path}:CONDITION, with one of {', '.join(run.conditions)}")
    return first


def on_same_rows(
    chosen: Sequence[tuple[Run, str]], split: str | None = None, mode: str | None = None
) -> list[Entrant]:
    """Where their valid rows differ, their stored forecasts are scored again on the shared ones."""
    runs = {run.path.resolve(): Results(run, split, mode) for run, _ in chosen}
    split = split or next((s for s in SPLITS if all(s in r.splits for r in runs.values())), None)
    if split is None:
        scored = "; ".join(f"{r.run.path} on {', '.join(r.splits)}" for r in runs.values())
        raise FloorcastError(f"these runs were scored on no common split: {scored}")
    if mode is None:  # one run may have a single mode, and another both
        mode = "group" if all("group" in r.run.recipe.modes for r in runs.values()) else "pair"
    elif lacking := [r.run for r in runs.values() if mode not in r.run.recipe.modes]:
        raise FloorcastError(f"{lacking[0].path} has no {mode} views")
    runs = {
        path: own
        if own.split == split and own.mode in ("", mode)
        else Results(own.run, split, mode)
        for path, own in runs.items()
    }
    names = _names(chosen)
    shown = [
        Entrant(n, runs[run.path.resolve()], c) for n, (run, c) in zip(names, chosen, strict=True)
    ]
    for one, other in itertools.pairwise(shown):
        if _sample(one, "full") != _sample(other, "full"):
            raise FloorcastError(
                f"{one.results.run.path} and {other.results.run.path} were not scored on the same "
                f"rows of {split}: their recordings, views or labels differ, so they do not pair"
            )
    if len({_sample(entrant, "causal_valid") for entrant in shown}) == 1:
        return shown
    return _scored_again(shown, mode)


def paired_difference(
    first: Entrant, second: Entrant, metric: str, horizon: str, timeline: str = "causal_valid"
) -> Estimate | None:
    """Seed by seed where both have the same seeds, and else against the mean of the fewer."""
    own, other = (
        e.results.estimate(e.condition, metric, horizon, timeline) for e in (first, second)
    )
    if own is None or other is None:
        return None
    resamples = min(own.draws.shape[1], other.draws.shape[1])  # every run draws the same ones
    draws = [own.draws[:, :resamples], other.draws[:, :resamples]]
    if first.results.run.seeds != second.results.run.seeds:
        fewer = int(len(draws[1]) <= len(draws[0]))
        draws[fewer] = np.broadcast_to(draws[fewer].mean(axis=0), draws[1 - fewer].shape)
    return replace(own, draws=draws[0]) - replace(other, draws=draws[1])


def _names(chosen: Sequence[tuple[Run, str]]) -> list[str]:
    """The condition alone, with as much of its run's path as tells it from the others."""
    forms = [(c, f"{run.path.resolve().name}:{c}", f"{run.path}:{c}") for run, c in chosen]
    return [
        next((n for at, n in enumerate(own) if sum(f[at] == n for f in forms) == 1), own[-1])
        for own in forms
    ]


def _sample(entrant: Entrant, timeline: str) -> tuple[int, str]:
    _, results, condition = entrant
    estimate = results.scores.estimate(results.label(condition), "map", "mean", timeline)
    return estimate.units, estimate.pairing


def _scored_again(shown: Sequence[Entrant], mode: str) -> list[Entrant]:
    every = {results: _views(results, mode) for _, results, _ in shown}
    views = every[shown[0].results]
    pool = Pool([r.labels(view) for r, view in views], [r.name for r, _ in views])
    usable = np.ones((len(pool.labels), 1), bool)
    for _, results, condition in shown:
        run, own = results.run, every[results]
        valid = _forecast(results, Job(condition, run.seeds[0]), own).extras["valid"]
        usable = usable & valid[:, None]
        if mask := run.recipe.scoring.mask:
            usable = usable & np.concatenate([read_mask(mask, r.name, r.rows) for r, _ in own])
    reference = Reference(pool, "causal_valid", usable)
    if not reference.pairs.any():
        raise FloorcastError("no row is valid in all of these conditions")
    return [_score(entrant, reference, every[entrant.results]) for entrant in shown]


def _views(results: Results, mode: str) -> Views:
    run, store, split = results.run, results.store, results.split
    if store is None:
        raise FloorcastError(
            f"these conditions' valid rows differ, and scoring them on the shared ones takes "
            f"the store of {run.path}, which is not at {run.index['store']}"
        )
    if split == "test":
        what = f"{run.path.resolve()}, on the rows that it shares with another run"
        store = reopen_test(store, what, (seal_of(run) or {}).get("seal", ""))
    elif split == OUT_OF_FOLD:
        store = with_split(store, [*store.names("train"), *store.names("select")], split)
    views = [(r, view) for r, view in run.views(store, split) if r.rows]
    return [view for view in views if view[1].mode == mode] or views


def _forecast(results: Results, job: Job, views: Views) -> Forecast:
    folds = results.run.folds if results.split == OUT_OF_FOLD else []
    made_by = {name: fold for fold in folds for name in fold.held_out}
    return Forecast.join([made_by.get(r.name, results.run).forecast(job, r, v) for r, v in views])


def _score(entrant: Entrant, reference: Reference, views: Views) -> Entrant:
    name, results, condition = entrant
    run, label, units = results.run, results.label(condition), reference.pool.units
    bootstrap = Bootstrap(units, run.recipe.scoring.resamples)
    kept = {key: draws for key, draws in results.scores.draws.items() if "|full|" in key}
    scores = replace(
        results.scores,
        draws=kept,
        samples=dict(results.scores.samples),
        sizes=dict(results.scores.sizes),
        events=[],
    )
    lines: list[Line] = []
    for job in (Job(condition, seed) for seed in run.seeds):
        calibration = Calibration()  # each fold has thresholds of its own, which are left out
        if results.split != OUT_OF_FOLD:
            calibration = read_calibration(run.folder(job) / THRESHOLDS)
        fitted = calibration.modes.get(views[0][1].mode, {})
        in_sample = not set(calibration.fitted_on).isdisjoint(r.name for r, _ in views)
        rules = {kind: own.rule for kind, own in fitted.items()}
        scorer = Scorer(reference, bootstrap, run.recipe.scoring, rules, ("in_sample",) * in_sample)
        forecast = _forecast(results, job, views)
        figures = scorer.figures(forecast, fitted)
        place = label, job.seed, results.split, reference.timeline
        lines += figure_lines(place, figures, units, sorted(results.notes(condition)))
        scores.add_seed(label, reference.timeline, figures, units, "shared")
        plots = event_plots(scorer, forecast, figures, [(r.name, v.name) for r, v in views])
        scores.events += [{"condition": label, "seed": job.seed} | plot for plot in plots]
    return Entrant(name, results.scored_again(lines, scores), condition)
