"""A run folder.

run.json                the store, the resolved recipe, the features read, what was trained on
recipe.toml             the same recipe, to read or run again
base.pt                 the frozen base's weights, if there is one
CONDITION/seed-N/       checkpoints, thresholds.json, done.json, forecasts/RECORDING,VIEW.npz
folds/K/                with `--folds`, a run of its own for each fold
metrics.csv, provenance.json, report.html
frozen.json             the hashes that `floorcast freeze` records
"""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, read_versioned
from floorcast.formats.migrations import migrate_run
from floorcast.metrics.results import OUT_OF_FOLD
from floorcast.settings import digest
from floorcast.store.folds import Fold
from floorcast.store.recipe import Recipe
from floorcast.store.store import Feature, Store
from floorcast.timeline.forecast import Forecast

FORMAT_VERSION = 2
INDEX = "run.json"
PROVENANCE = "provenance.json"  # written last, so it marks a finished run


class Job(NamedTuple):
    condition: str
    seed: int


def fold_path(run: Path, at: int) -> Path:
    return run / "folds" / str(at + 1)


def readable_digest(store: Store) -> str:
    """Of the recordings that a run may read."""
    return digest({name: entry for name, entry in store.entries.items() if entry.split != "test"})


class Run:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.index = migrate_run(read_versioned(self.path / INDEX, "run", FORMAT_VERSION))
        self.recipe = Recipe.parse(self.index["recipe"], self.path)
        self.conditions = list(self.recipe.conditions)
        self.seeds = self.recipe.seeds
        self.features = {name: Feature(**f) for name, f in self.index["features"].items()}
        self.fold = Fold(**self.index["fold"]) if "fold" in self.index else None

    @functools.cached_property
    def folds(self) -> list["Run"]:
        return [Run(fold_path(self.path, at)) for at in range(self.index.get("folds", 0))]

    @property
    def held_out(self) -> list[str]:
        """The recordings that this run leaves out, if it is one fold of another."""
        return self.fold.held_out if self.fold else []

    @property
    def earlier(self) -> "Run | None":
        """The run that was given as `base`, if it is still there."""
        return earlier_run(self.recipe)

    def file(self, name: str) -> Path:
        """A file that all its jobs share."""
        return self.path / self.index.get("renamed", {}).get(name, name)

    def refuse_fold(self) -> None:
        if self.fold:
            whole = self.path.resolve().parents[1]
            raise FloorcastError(f"{self.path} is one fold of a run; give {whole}")

    @property
    def jobs(self) -> list[Job]:
        return [Job(condition, seed) for condition in self.conditions for seed in self.seeds]

    def store(self, *, sealed: bool = True) -> Store:
        """Found where it was, or where it now is if it was moved together with the run.

        A fold's store seals its held-out recordings as it does test ones. Unsealed, it has them
        as `out_of_fold`, and the test split stays sealed.
        """
        beside = self.path / self.index["store_from_run"]
        path = beside if beside.is_dir() else self.index["store"]
        if self.fold:
            return self.fold.arrange(Store(path), "test" if sealed else OUT_OF_FOLD)
        return Store(path, sealed=sealed)

    def folder(self, job: Job) -> Path:
        if job not in self.jobs:
            raise FloorcastError(
                f"{self.path} has no condition {job.condition} with seed {job.seed}; it has "
                f"{', '.join(self.conditions)} with seeds {self.seeds}"
            )
        return self.path / job.condition / f"seed-{job.seed}"

    def summary(self, job: Job) -> dict[str, Any]:
        """A finished job's counts, budget, history and the name of its kept checkpoint."""
        done = self.folder(job) / "done.json"
        if not done.is_file():
            raise FloorcastError(f"{self.path} is unfinished; give the same `run` command again")
        return json.loads(done.read_bytes())

    def checkpoint(self, job: Job) -> Path:
        """The checkpoint that is scored and exported."""
        return self.folder(job) / self.summary(job)["checkpoint"]

    def views(self, store: Store, split: str) -> Iterator[tuple[Recording, View]]:
        """The views that this run trains on or scores, in a fixed order."""
        for name in store.names(split):
            held_out = self.recipe.hold_out_calibration and store.entries[name].calibration
            if not (split == "train" and held_out):
                recording = store.recording(name)
                for view in recording.views:
                    if view.mode in self.recipe.modes:
                        yield recording, view

    def forecast(
        self, job: Job, recording: Recording, view: View, checkpoint: str = "kept"
    ) -> Forecast:
        """`extras["valid"]` says where every input existed.

        A run that keeps its best checkpoint also has `checkpoint="last"`, on `select`.
        """
        if (path := self._forecast_path(job, recording, view, checkpoint)).is_file():
            with np.load(path) as arrays:
                forecast = Forecast.from_arrays(dict(arrays))
            if len(forecast) == recording.rows:
                return forecast
        raise FloorcastError(f"{self.path} has no forecast for {recording.name} as it is now")

    def write_forecast(
        self, job: Job, recording: Recording, view: View, checkpoint: str, forecast: Forecast
    ) -> None:
        with atomic(self._forecast_path(job, recording, view, checkpoint)) as draft:
            np.savez(draft, allow_pickle=False, **forecast.arrays())

    def _forecast_path(self, job: Job, recording: Recording, view: View, checkpoint: str) -> Path:
        folder = "forecasts" if checkpoint == "kept" else f"forecasts-{checkpoint}"
        name = quote(f"{recording.name},{view.name}", safe=",")
        return self.folder(job) / folder / f"{name}.npz"


def earlier_run(recipe: Recipe) -> Run | None:
    return Run(recipe.base) if recipe.base and (Path(recipe.base) / INDEX).is_file() else None
