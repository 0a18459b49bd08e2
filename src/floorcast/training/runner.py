"""Run a recipe: every condition with every seed, then the scores and the report."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
import torch

from floorcast.errors import FloorcastError
from floorcast.formats.files import write_json, write_text
from floorcast.metrics.results import OUT_OF_FOLD, add_notes, write_metrics
from floorcast.models.checkpoints import load_checkpoint
from floorcast.models.devices import choose_device
from floorcast.report.run_page import write_run_report
from floorcast.store.folds import Fold
from floorcast.store.ledger import open_test
from floorcast.store.locks import clear_drafts, refuse_foreign, sole_writer
from floorcast.store.recipe import Recipe
from floorcast.store.runs import INDEX, PROVENANCE, Job, Run, readable_digest
from floorcast.store.seal import require_frozen, seal_of
from floorcast.store.seen import training_notes
from floorcast.store.store import Store
from floorcast.training.base_settings import with_base_settings
from floorcast.training.continuation import with_earlier_settings
from floorcast.training.importing import score_imported_test
from floorcast.training.jobs import Workers
from floorcast.training.loop import LAST, RESUME, train
from floorcast.training.out_of_fold import PooledFolds
from floorcast.training.provenance import write_provenance
from floorcast.training.recipe import condition_options, load_recipe, plugin_hashes, task_class
from floorcast.training.run_index import refuse_another_run, run_indexes
from floorcast.training.scoring import calibrate, checked_scoring, score_out_of_fold
from floorcast.training.task import BaseTask

OPEN_SPLITS = ["calibration", "select"]


def run_recipe(
    recipe: str | Path,
    store_path: str | Path,
    output: str | Path,
    changes: Mapping[str, Any] | None = None,
    workers: Workers | None = None,
    folds: int | None = None,
) -> Run:
    """Start the run, or resume it. The store stays sealed.

    With `folds`, it is also trained that many times more, for out-of-fold scores.
    """
    output, workers, store = Path(output), workers or Workers(), Store(store_path)
    resolved = with_earlier_settings(load_recipe(recipe, changes), store)
    resolved = with_base_settings(resolved, store, output)
    resolved = resolved.model_copy(update={"scoring": checked_scoring(resolved.scoring, store)})
    task, conditions = task_class(resolved), condition_options(resolved, recipe)
    device = choose_device(
        "cpu" if workers.ray and not torch.cuda.is_available() else workers.device
    )
    features = sorted(set().union(*(options.features for options in conditions.values())))
    store.require_features(features)
    task.check(conditions, resolved, store)
    indexes = run_indexes(resolved, features, store.path, output, folds)
    for index in list(indexes.values())[1:]:
        task.check(
            conditions, Recipe(**index["recipe"]), Fold(**index["fold"]).arrange(store, "test")
        )
    refuse_foreign(output, INDEX, "run")
    with sole_writer(output):
        for path, index in indexes.items():
            if not (path / INDEX).exists():
                write_json(path / INDEX, index)
            refuse_another_run(Run(path), index)
        run = Run(output)
        if seal_of(run):
            print(f"{output} is frozen, and is left as it is", file=sys.stderr)
            return run
        if not (output / "recipe.toml").exists():
            write_text(output / "recipe.toml", tomli_w.dumps(run.index["recipe"]))
        unfinished = [fold for fold in run.folds if not (fold.path / PROVENANCE).exists()]
        for part in (run, *unfinished):
            task.share(conditions, part, device)
        _do_jobs([run, *unfinished], workers)
        for path in workers.map(_finish_fold, [(f.path, workers.device) for f in unfinished]):
            print(f"finished fold {path.name}", file=sys.stderr)
        task.score(run, store, OPEN_SPLITS)
        if run.folds and resolved.forecasts:
            score_out_of_fold(PooledFolds(run))
        elif run.folds:
            write_metrics(output / "metrics.csv", PooledFolds(run).mean_lines())
        write_provenance(run, store)
        write_run_report(run)
    return run


def score_test(path: str | Path, device: str | None = None) -> Run:
    """Score a frozen, unchanged run on the test split. The store's ledger records the look."""
    run = Run(path)
    if run.recipe.imported:
        return score_imported_test(path)
    choose_device(device)
    with sole_writer(run.path):
        seal = require_frozen(run)
        task = task_class(run.recipe)
        _check_testable(run, task)
        store = open_test(run.store(), str(run.path.resolve()), seal)
        for job in run.jobs:
            trained_task(run, store, job, device).predict(["test"])
        task.score(run, store, ["test"])
        if not run.recipe.forecasts:  # whose scoring marks its own lines
            add_notes(run.path / "metrics.csv", "test", training_notes(run, store, "test"))
        write_run_report(run)
    return run


def make_task(run: Run, store: Store, job: Job, device: str | None = None) -> BaseTask:
    options = condition_options(run.recipe, run.path)[job.condition]
    _check_plugins(run)
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable sums on a GPU
    torch.backends.cudnn.deterministic = True
    torch.set_num_threads(options.training.threads or os.cpu_count() or 1)
    torch.manual_seed(job.seed)
    return task_class(run.recipe)(options, run, store, job, choose_device(device))


def trained_task(run: Run, store: Store, job: Job, device: str | None = None) -> BaseTask:
    """A finished job with its kept checkpoint loaded."""
    run.summary(job)  # which refuses an unfinished one
    return _restore(make_task(run, store, job, device))


def _restore(task: BaseTask) -> BaseTask:
    task.set_weights(load_checkpoint(task.run.checkpoint(task.job)))
    task.model.eval()
    return task


def _do_jobs(runs: list[Run], workers: Workers) -> None:
    jobs = [(run, job) for run in runs for job in run.jobs]
    waiting = [
        (run.path, job, workers.device)
        for run, job in jobs
        if not (run.folder(job) / "done.json").exists()
    ]
    for name in workers.map(_do_job, waiting):
        print(f"finished {name}", file=sys.stderr)
    for run, job in jobs:  # left by a kill just as the job finished
        (run.folder(job) / RESUME).unlink(missing_ok=True)


def _finish_fold(path: Path, device: str | None) -> Path:
    """Only now, with all training done, are the held-out recordings within reach."""
    fold = Run(path)
    task, store = task_class(fold.recipe), fold.store(sealed=False)
    with sole_writer(path):
        clear_drafts(path)
        for job in fold.jobs:
            trained = make_task(fold, store, job, device)
            if task.untestable:  # its figures need more of the training data than weights keep
                trained.start()
            _restore(trained).predict([OUT_OF_FOLD])
        if fold.recipe.forecasts:
            calibrate(fold, fold.store())
        else:
            task.score(fold, store, [*OPEN_SPLITS, OUT_OF_FOLD])
        write_provenance(fold, store)
    return path


def _do_job(path: Path, job: Job, device: str | None) -> str:
    run = Run(path)
    folder = run.folder(job)
    with sole_writer(folder):
        clear_drafts(folder)
        task = make_task(run, run.store(), job, device)
        task.start()
        summary = train(task)
        task.model.eval()
        task.set_weights(load_checkpoint(folder / LAST))
        if summary["checkpoint"] != LAST:
            task.predict(["select"], "last")
            task.set_weights(load_checkpoint(folder / summary["checkpoint"]))
        task.predict(OPEN_SPLITS)
        parameters = list(task.model.parameters())
        summary["parameters"] = sum(p.numel() for p in parameters)
        summary["trained_parameters"] = sum(p.numel() for p in parameters if p.requires_grad)
        on_gpu = task.device.type == "cuda"
        summary["device"] = torch.cuda.get_device_name(task.device) if on_gpu else task.device.type
        write_json(folder / "done.json", summary | task.facts())
        (folder / RESUME).unlink(missing_ok=True)
    return f"{job.condition}, seed {job.seed}" + f", fold {path.name}" * bool(run.fold)


def _check_plugins(run: Run) -> None:
    condition_options(run.recipe, run.path)  # which names a plug-in that is missing
    for part, code in plugin_hashes(run.recipe).items():
        if run.index.get("plugins", {}).get(part) != code:
            raise FloorcastError(f"the plug-in {part} has changed since {run.path} was made")


def _check_testable(run: Run, task: type[BaseTask]) -> None:
    """Refuse what would fail or mislead, before it costs a look. No test data is read."""
    if task.untestable:
        raise FloorcastError(task.untestable)
    _check_plugins(run)
    store = run.store(sealed=False)
    if not store.names("test"):
        raise FloorcastError(f"{store.path} has no test recordings")
    stale = readable_digest(store) != run.index["recordings"]
    for name, feature in run.features.items():
        stale |= name in store.corpus_features and store.feature(name).key != feature.key
    if stale:
        raise FloorcastError(
            f"{store.path} was prepared from other data since {run.path} was made; run its recipe "
            "again, into a new folder"
        )
    for name, feature in run.features.items():
        for recording in store.names("test"):
            store.arrays(name, recording, feature)
