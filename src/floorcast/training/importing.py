"""Make a run from another system's forecasts, and test it. It needs no torch.

Test forecasts are copied and hashed with the rest, and meet their labels only in a look.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError, FloorcastWarning
from floorcast.formats.files import atomic, file_digest, read_json, write_json, write_text
from floorcast.formats.forecast_arrays import read_forecast_arrays
from floorcast.metrics.alignment import misalignment
from floorcast.metrics.results import OUT_OF_FOLD, SPLITS
from floorcast.report.run_page import write_run_report
from floorcast.settings import digest
from floorcast.store.folds import with_split
from floorcast.store.ledger import open_test
from floorcast.store.locks import refuse_foreign, sole_writer
from floorcast.store.recipe import IMPORTED, Recipe
from floorcast.store.runs import FORMAT_VERSION, INDEX, Job, Run, readable_digest
from floorcast.store.seal import require_frozen
from floorcast.store.seen import fingerprints, training_names
from floorcast.store.store import Store
from floorcast.training.forecast_folders import ForecastFolder, folders_by_seed
from floorcast.training.provenance import write_provenance
from floorcast.training.scoring import calibrate, checked_scoring, score_run

MANIFEST = "forecasts.json"  # their hashes, which stand where a trained job has its checkpoint
SETTINGS = ("description", "comparisons", "modes", "train_on", "scoring")
Views = list[tuple[Recording, View]]


def import_forecasts(
    forecasts: Mapping[str, str | Path | Sequence[str | Path]],
    store: str | Path,
    output: str | Path,
    changes: Mapping[str, Any] | None = None,
    *,
    splits: Sequence[str] | None = None,
    check_alignment: bool = True,
) -> Run:
    """Each name becomes a condition, with one folder of forecasts for each seed.

    `changes` are a recipe's settings, such as `scoring` and `comparisons`. `splits` defaults to
    calibration and select, with test if there are files for it. `check_alignment=False` accepts
    forecasts that seem to be shifted or in another class order.
    """
    sealed, output = Store(store), Path(output)
    by_name = {name: folders_by_seed(given) for name, given in forecasts.items()}
    folders = {Job(name, seed): at for name, own in by_name.items() for seed, at in own.items()}
    views = _views(Store(store, sealed=False), splits or SPLITS)
    present = [
        v for own in views.values() for v in own if any(f.find(*v) for f in folders.values())
    ]
    recipe = _recipe(by_name, present, OUT_OF_FOLD in (splits or ()), changes or {}, sealed)
    views = {s: [v for v in own if v[1].mode in recipe.modes] for s, own in views.items()}
    views = {split: views[split] for split in splits or _usual_splits(present) if views[split]}
    if not views:
        raise FloorcastError(f"{sealed.path} has no recordings to score in those splits")
    for folder in folders.values():
        for split, own in views.items():
            folder.require(own, split)
    wanted = list({(r.name, v): (r, v) for own in views.values() for r, v in own}.values())
    files = {job: [p for v in wanted if (p := at.find(*v))] for job, at in folders.items()}
    index = {
        "format_version": FORMAT_VERSION,
        "store": str(sealed.path.resolve()),
        "store_from_run": os.path.relpath(sealed.path.resolve(), output.resolve()),
        "recipe": recipe.model_dump(mode="json"),
        "features": {},
        "recordings": readable_digest(sealed),
        "base": None,
        "trained_on": sorted(fingerprints(sealed, training_names(recipe, sealed))),
        "imported": {
            "files": digest([list(map(file_digest, own)) for own in files.values()]),
            "splits": list(views),
            "check_alignment": check_alignment,
        },
    }
    refuse_foreign(output, INDEX, "run")
    if not (output / INDEX).exists():
        with atomic(output.resolve()) as draft:
            write_json(draft / INDEX, index)
            write_text(draft / "recipe.toml", tomli_w.dumps(recipe.model_dump(mode="json")))
            for job in folders:
                _copy(Run(draft), job, wanted, files[job], folders[job])
            _score_open_splits(Run(draft), sealed)
    run = Run(output)
    if any(run.index.get(key) != index[key] for key in ("recipe", "recordings", "imported")):
        raise FloorcastError(f"{output} holds another run; choose another folder")
    write_run_report(run)
    if "calibration" not in views and sealed.names("calibration"):
        message = (
            "with no calibration forecasts no thresholds were fitted; those shown are in-sample"
        )
        warnings.warn(message, FloorcastWarning, stacklevel=2)
    return run


def score_imported_test(path: str | Path) -> Run:
    """Score a frozen run's imported test forecasts. The store's ledger records the look."""
    run = Run(path)
    with sole_writer(run.path):
        seal, splits = require_frozen(run), run.index["imported"]["splits"]
        if "test" not in splits:
            raise FloorcastError(
                f"{run.path} has no test forecasts; import them with the rest, into a new folder"
            )
        for job in run.jobs:
            if _hashes(run, job) != read_json(run.checkpoint(job)):
                raise FloorcastError(f"{run.folder(job)}: its forecasts changed after the import")
            unsealed = run.store(sealed=False)
            for recording, view in run.views(unsealed, "test"):
                if recording.rows:  # refuses a changed store before it costs a look
                    run.forecast(job, recording, view)
        store = open_test(run.store(), str(run.path.resolve()), seal)
        if splits == ["test"]:
            _check_alignment(run, store, splits)
        score_run(run, store, ["test"])
        write_run_report(run)
    return run


def _views(store: Store, splits: Sequence[str]) -> dict[str, Views]:
    for split in set(splits) - set(SPLITS):
        raise FloorcastError(f"there is no split {split}; choose from {', '.join(SPLITS)}")
    return {
        split: [
            (recording, view)
            for recording in map(store.recording, _arranged(store, split).names(split))
            for view in recording.views
            if recording.rows
        ]
        for split in splits
    }


def _arranged(store: Store, split: str) -> Store:
    if split != OUT_OF_FOLD:
        return store
    return with_split(store, [*store.names("train"), *store.names("select")], OUT_OF_FOLD)


def _usual_splits(present: Views) -> list[str]:
    """EgoSpeak saves forecasts for its test recordings alone."""
    found = {recording.split for recording, _ in present}
    return ["calibration", "select"] * (found != {"test"}) + ["test"] * ("test" in found)


def _recipe(
    by_name: Mapping[str, Mapping[int, ForecastFolder]],
    present: Views,
    out_of_fold: bool,
    changes: Mapping[str, Any],
    store: Store,
) -> Recipe:
    if not (by_name and all(by_name.values())):
        raise FloorcastError("give at least one NAME=FOLDER")
    for key in changes.keys() - SETTINGS:
        raise FloorcastError(f"{key}: no such setting for an import; it has {', '.join(SETTINGS)}")
    first, *others = by_name
    for name in others:
        if by_name[name].keys() != by_name[first].keys():
            raise FloorcastError(
                f"{first} has the seeds {list(by_name[first])} and {name} {list(by_name[name])}; "
                "import them as two runs, which `floorcast compare` pairs"
            )
    fields = {
        "description": "Imported forecasts.",
        "task": IMPORTED,
        "seeds": list(by_name[first]),
        "conditions": {name: {} for name in by_name},
        "comparisons": [(name, first) for name in others],
        "modes": sorted({view.mode for _, view in present}) or ["group", "pair"],
        "train_on": [] if out_of_fold else ["train"],
    }
    recipe = Recipe.parse(fields | dict(changes), "import-forecasts")
    for name in {name for pair in recipe.comparisons for name in pair} - set(by_name):
        raise FloorcastError(f"comparisons name {name}, which is not imported")
    return recipe.model_copy(update={"scoring": checked_scoring(recipe.scoring, store)})


def _copy(run: Run, job: Job, views: Views, files: list[Path], folder: ForecastFolder) -> None:
    held: dict[frozenset[str], Path] = {}
    for (recording, view), file in zip(views, files, strict=True):
        forecast = read_forecast_arrays(file, recording.rows)
        held.setdefault(frozenset(forecast.arrays()), file)
        if len(held) > 1:
            raise FloorcastError(
                f"{' and '.join(map(str, held.values()))} differ: `enter` and `yield` must each be "
                "in every file or in none"
            )
        run.write_forecast(job, recording, view, "kept", forecast)
    write_json(run.folder(job) / MANIFEST, _hashes(run, job))
    summary = {
        "checkpoint": MANIFEST,
        "forecasts": file_digest(run.folder(job) / MANIFEST),  # so that the seal covers them
        "source": str(folder.path.resolve()),
    }
    write_json(run.folder(job) / "done.json", summary)


def _hashes(run: Run, job: Job) -> dict[str, str]:
    return {p.name: file_digest(p) for p in sorted(run.folder(job).glob("forecasts/*.npz"))}


def _score_open_splits(run: Run, store: Store) -> None:
    splits = [split for split in run.index["imported"]["splits"] if split != "test"]
    _check_alignment(run, store, splits)
    if "calibration" not in splits:
        calibrate(run, with_split(store, store.names("calibration"), "train"))
    score_run(run, store, [split for split in splits if split != OUT_OF_FOLD])
    if OUT_OF_FOLD in splits:
        score_run(run, _arranged(store, OUT_OF_FOLD), [OUT_OF_FOLD])
    write_provenance(run, store)


def _check_alignment(run: Run, store: Store, splits: Sequence[str]) -> None:
    views = {
        (recording.name, view): recording
        for own in _views(store, splits).values()
        for recording, view in own
        if view.mode in run.recipe.modes
    }
    if not (views and run.index["imported"]["check_alignment"]):
        return
    labels = [recording.labels(view) for (_, view), recording in views.items()]
    for job in run.jobs:
        forecasts = [run.forecast(job, recording, view) for (_, view), recording in views.items()]
        if suspicion := misalignment(labels, forecasts):
            raise FloorcastError(
                f"the forecasts in {run.summary(job)['source']} {suspicion}; if they are right, "
                "import them with --no-check-alignment"
            )
