"""Both stages on AMI: does a language model's state add to a base that knows only the timing?

The states are prepared once. Everything is trained on `train`, for fixed epochs, and scored on
`select`.
"""

import dataclasses
import time
from typing import Any

from benchmarks._common import CACHE, Size, ami_store
from floorcast.corpora.recording import Corpus
from floorcast.errors import FloorcastError
from floorcast.formats.files import remove
from floorcast.report.results import Results
from floorcast.report.verdicts import conclude
from floorcast.settings import merge
from floorcast.store.runs import Run
from floorcast.store.store import Store, write_store
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe

STATES = {"model": "distilbert/distilgpt2", "hop": 10, "precision": "bfloat16"}
BASE = {
    "training": {"epochs": 8, "learning_rate": 5e-3, "keep": "last"},
    "batches": {"windows": 32, "rows": 64, "context": 16},
    "model": {
        "base": {"inputs": ["activity.ticks", "activity.memory"], "embedding": 64, "hidden": 64}
    },
}
# A small residual, and so a larger rate than the study's.
STAGE_ONE: dict[str, Any] = {
    "train_on": ["train"],
    "training": {"learning_rate": 1e-3},
    "batches": {"windows": 1024},
    "model": {
        "branches": {
            "states": {"feature": "text", "hidden": 32, "width": 32},
            "hidden": {"width": 64},
        },
        "head": {"width": 64},
    },
}
STAGE_TWO: dict[str, Any] = {"batches": {"windows": 32, "rows": 32, "context": 8}}
FIGURES = [
    ("map", "mean"),
    ("map", "0.2"),
    ("onset_ap", "mean"),
    ("offset_ap", "mean"),
    ("false_entry_at_50", ""),
]


def main(size: Size) -> dict[str, Any]:
    if size.test:
        raise FloorcastError("residual-ami has no test meetings; it is scored on `select`")
    store = prepared_store(size)
    folder = store.path.with_name(f"{store.path.name}-runs")
    remove(folder)
    start, few = (
        time.process_time(),
        {"seeds": [0], "training": {"epochs": 1}} if size.quick else {},
    )
    base = run_recipe("base-train", store.path, folder / "base", BASE)
    runs = {}
    for recipe, changes in [("stage-one", STAGE_ONE), ("stage-two", STAGE_TWO)]:
        changes = merge(changes, few) | {"base": str(base.path)}
        base = runs[recipe] = run_recipe(recipe, store.path, folder / recipe, changes)
    meetings, seeds = len(store.entries), len(base.seeds)
    return {
        "meetings": meetings,
        "seeds": seeds,
        "cpu_seconds": time.process_time() - start,
        "runs": str(folder),
        **{recipe: summary(run) for recipe, run in runs.items()},
        "target_met": meetings >= 30 and seeds >= 3,  # the result stands as it comes out
    }


def prepared_store(size: Size) -> Store:
    """The shortest meetings of each split, two wearers in each, and their states."""
    ami, recordings = ami_store(), []
    counts = {"train": 2, "select": 1} if size.quick else {"train": 24, "select": 12}
    for split, count in counts.items():
        names = sorted(ami.names(split), key=lambda name: ami.entries[name].rows)[:count]
        for index, recording in enumerate(map(ami.recording, names)):
            groups = [view for view in recording.views if view.mode == "group"]
            recordings.append(dataclasses.replace(recording, views=groups[index % 2 :: 2]))
    path = CACHE / ("residual-ami-quick" if size.quick else "residual-ami")
    write_store(path, Corpus(ami.corpus, recordings, ami.facts))
    extract(path, "text", STATES)
    return Store(path)


def summary(run: Run) -> dict[str, Any]:
    """Each condition's figures, and each comparison's with its 95% interval."""
    results = Results(run)
    figures: dict[str, Any] = {}
    for metric, horizon in FIGURES:
        lines: dict[str, Any] = {
            c: round(results.mean(c, metric, horizon), 2) for c in run.conditions
        }
        for first, second in results.comparisons:
            if gap := results.difference(first, second, metric, horizon):
                lines[f"{first} - {second}"] = [round(x, 2) for x in (gap.value, gap.low, gap.high)]
        figures[f"{metric} {horizon}".strip()] = lines
    return figures | {"verdict": conclude(results).conclusion}
