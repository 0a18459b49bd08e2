"""`base-train` beside EgoSpeak's own recipe, on the rendered corpus at an eighth of every width.

Both keep their best epoch on `select`. EgoSpeak's recipe is charged only up to that epoch, and
`base-train` for all of its own. Times are CPU seconds of training and choosing, on one thread.
"""

import shutil
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from benchmarks._common import CACHE, Size
from benchmarks._rendered import rendered_corpus
from floorcast.store.prepare import prepare
from floorcast.store.store import INDEX
from floorcast.studies.easycom.released import FOLDERS
from floorcast.training import loop
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe

NARROWER = 8
SEED = 20  # EgoSpeak's
MOST_TIME = 0.2


class Trained(NamedTuple):
    select_map: float
    cpu_s: float
    best_epoch: int
    epochs: int


def main(size: Size) -> dict[str, Any]:
    store = narrow_store(size.quick)
    theirs, ours = (train(recipe, store) for recipe in ("base-train-egospeak", "base-train"))
    charged = theirs.cpu_s * theirs.best_epoch / theirs.epochs
    return {
        "select_map": round(ours.select_map, 2),
        "cpu_s": round(ours.cpu_s, 1),
        "egospeak_select_map": round(theirs.select_map, 2),
        "egospeak_cpu_s": round(charged, 1),
        "egospeak_best_epoch": theirs.best_epoch,
        "time_share": round(ours.cpu_s / charged, 3),
        "target_met": ours.select_map >= theirs.select_map and ours.cpu_s <= MOST_TIME * charged,
    }


def narrow_store(quick: bool) -> Path:
    """The rendered stand-ins for EgoSpeak's arrays, with every eighth column."""
    store = CACHE / ("base-train-quick" if quick else "base-train")
    if not (store / INDEX).exists():
        with tempfile.TemporaryDirectory() as folder:
            source = shutil.copytree(rendered_corpus(quick) / "EasyCom", Path(folder) / "EasyCom")
            for path in (path for name in FOLDERS.values() for path in (source / name).iterdir()):
                np.save(path, np.load(path)[:, ::NARROWER])
            prepare("egospeak", source, store)
    return store


def train(recipe: str, store: Path) -> Trained:
    base = {"embedding": 2048 // NARROWER, "hidden": 1024 // NARROWER}
    changes = {"seeds": [SEED], "model": {"base": base}, "scoring": {"resamples": 100}}
    # The loop's own clock then counts CPU time, which other load changes little.
    cpu_clock = mock.patch.object(loop, "time", SimpleNamespace(monotonic=time.process_time))
    with tempfile.TemporaryDirectory() as folder, cpu_clock:
        run = run_recipe(recipe, store, Path(folder) / "run", changes, Workers(device="cpu"))
        summary = run.summary(*run.jobs)
    scores = [epoch["select"] for epoch in summary["epochs"]]
    return Trained(max(scores), summary["seconds"], 1 + int(np.argmax(scores)), len(scores))
