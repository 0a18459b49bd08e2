"""Run a recipe: every condition with every seed, then the scores and the report."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
import torch

from floorcast.errors import FloorcastError
from floorcast.experiments.base_settings import with_base_settings
from floorcast.experiments.continuation import with_earlier_settings
from floorcast.experiments.jobs import Workers
from floorcast.experiments.loop import LAST, RESUME, train
from floorcast.experiments.provenance import base_digest, write_provenance
from floorcast.experiments.recipe import Recipe, load_recipe
from floorcast.experiments.scoring import checked_scoring
from floorcast.experiments.tasks._base import BaseTask, TaskOptions
from floorcast.formats.files import write_json, write_text
from floorcast.models.checkpoints import load_checkpoint
from floorcast.models.devices import choose_device
from floorcast.report.run_page import write_run_report
from floorcast.settings import digest, import_kind
from floorcast.store.ledger import open_test
from floorcast.store.locks import clear_drafts, refuse_foreign, sole_writer
from floorcast.store.runs import FORMAT_VERSION, INDEX, Job, Run
from floorcast.store.seal import require_frozen, seal_of
from floorcast.store.store import Feature, Store

OPEN_SPLITS = ["calibration", "select"]


def run_recipe(
    recipe: str | Path,
    store_path: str | Path,
    output: str | Path,
    changes: Mapping[str, Any] | None = None,
    workers: Workers | None = None,
) -> Run:
    """Start the run, or resume it. The store stays sealed."""
    output, workers, store = Path(output), workers or Workers(), Store(store_path)
    resolved = with_base_settings(with_earlier_settings(load_recipe(recipe, changes), store), store)
    resolved = resolved.model_copy(update={"scoring": checked_scoring(resolved.scoring, store)})
    task, conditions = task_class(resolved), condition_options(resolved, recipe)
    device = choose_device(
        "cpu" if workers.ray and not torch.cuda.is_available() else workers.device
    )
    features = sorted(set().union(*(options.features for options in conditions.values())))
    store.require_features(features)
    task.check(conditions, resolved.model_dump(mode="json"), store)
    index = _index(resolved, features, store, output)
    refuse_foreign(output, INDEX, "run")
    with sole_writer(output):
        if not (output / INDEX).exists():
            write_json(output / INDEX, index)
        run = Run(output)
        _refuse_another_run(run, index)
        if seal_of(run):
            print(f"{output} is frozen, and is left as it is", file=sys.stderr)
            return run
        if not (output / "recipe.toml").exists():
            write_text(output / "recipe.toml", tomli_w.dumps(run.recipe))
        task.share(conditions, run, device)
        waiting = [job for job in run.jobs if not (run.folder(job) / "done.json").exists()]
        for job in workers.map(_do_job, [(output, job, workers.device) for job in waiting]):
            print(f"finished {job.condition}, seed {job.seed}", file=sys.stderr)
        for job in run.jobs:  # left by a kill just as the job finished
            (run.folder(job) / RESUME).unlink(missing_ok=True)
        task.score(run, store, OPEN_SPLITS)
        write_provenance(run, store)
        write_run_report(run)
    return run


def score_test(path: str | Path, device: str | None = None) -> Run:
    """Score a frozen, unchanged run on the test split. The store's ledger records the look."""
    run = Run(path)
    choose_device(device)
    with sole_writer(run.path):
        seal = require_frozen(run)
        task = task_class(Recipe.parse(run.recipe, run.path))
        _check_testable(run, task)
        store = open_test(run.store(), str(run.path.resolve()), seal)
        for job in run.jobs:
            trained_task(run, store, job, device).predict(["test"])
        task.score(run, store, ["test"])
        write_run_report(run)
    return run


def task_class(recipe: Recipe) -> type[BaseTask]:
    return import_kind("floorcast.experiments.tasks", recipe.task).Task


def condition_options(recipe: Recipe, name: object) -> dict[str, TaskOptions]:
    options = task_class(recipe).Options
    return {c: options.parse(recipe.task_settings(c), f"{name}, {c}") for c in recipe.conditions}


def make_task(run: Run, store: Store, job: Job, device: str | None = None) -> BaseTask:
    recipe = Recipe.parse(run.recipe, run.path)
    options = condition_options(recipe, run.path)[job.condition]
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable sums on a GPU
    torch.backends.cudnn.deterministic = True
    torch.set_num_threads(options.training.threads or os.cpu_count() or 1)
    torch.manual_seed(job.seed)
    return task_class(recipe)(options, run, store, job, choose_device(device))


def trained_task(run: Run, store: Store, job: Job, device: str | None = None) -> BaseTask:
    """A finished job with its kept checkpoint loaded."""
    checkpoint = run.checkpoint(job)
    task = make_task(run, store, job, device)
    task.set_weights(load_checkpoint(checkpoint))
    task.model.eval()
    return task


def _do_job(path: Path, job: Job, device: str | None) -> Job:
    run = Run(path)
    folder = run.folder(job)
    with sole_writer(folder):
        clear_drafts(folder)
        task = make_task(run, run.store(), job, device)
        task.start()
        summary = train(task)
        task.model.eval()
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
    return job


def _index(recipe: Recipe, features: list[str], store: Store, output: Path) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "store": str(store.path.resolve()),
        "store_from_run": os.path.relpath(store.path.resolve(), output.resolve()),
        "recipe": recipe.model_dump(mode="json"),
        "features": {name: store.feature(name).model_dump(mode="json") for name in features},
        "recordings": _readable_digest(store),
        "base": base_digest(recipe.base),
    }


def _refuse_another_run(run: Run, index: dict[str, Any]) -> None:
    keys = {name: Feature(**feature).key for name, feature in index["features"].items()}
    differs = {
        "another recipe": run.recipe != index["recipe"],
        "other features": {name: f.key for name, f in run.features.items()} != keys,
        "other recordings": run.index["recordings"] != index["recordings"],
        "another base": run.index["base"] != index["base"],
    }
    for what in filter(differs.get, differs):
        raise FloorcastError(f"{run.path} holds a run with {what}; choose another folder")


def _readable_digest(store: Store) -> str:
    return digest({name: entry for name, entry in store.entries.items() if entry.split != "test"})


def _check_testable(run: Run, task: type[BaseTask]) -> None:
    """Refuse what would fail or mislead, before it costs a look. No test data is read."""
    if task.untestable:
        raise FloorcastError(task.untestable)
    store = run.store(sealed=False)
    if not store.names("test"):
        raise FloorcastError(f"{store.path} has no test recordings")
    stale = _readable_digest(store) != run.index["recordings"]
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
