"""Stage one on real conversations: do DistilGPT2's states add to a base that knows only the timing?

The residual and its optimiser are the built-in recipe's. Everything trains on `train` for fixed
epochs and is scored on `select`, which also chose the design. States, bases and runs are kept, so
a second call only reads them; delete the runs' folder to train again.
"""

import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

from benchmarks._common import CACHE, Size, ami_store, zipped_store
from floorcast.corpora.recording import Corpus, Recording
from floorcast.errors import FloorcastError
from floorcast.models.devices import choose_device, has_bfloat16
from floorcast.report.results import Results
from floorcast.store.store import Store, write_store
from floorcast.timeline.rows import ROW_S
from floorcast.training.extract import extract
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe

STATES = {"model": "distilbert/distilgpt2", "hop": 20}
TIMING = ["activity.ticks", "activity.memory"]
BASE = {
    "training": {"epochs": 6, "learning_rate": 5e-3, "keep": "last"},
    "batches": {"windows": 32, "rows": 64, "context": 16},
    "model": {"base": {"inputs": TIMING, "embedding": 64, "hidden": 64, "dropout": 0}},
}
TRAIN_HOURS = {"switchboard": 32, "ami": 30}
FEW_HOURS = 5
REFERENCE_MAP = {"switchboard": 60.5, "ami": 69.6}  # plain recurrent networks on all of `train`
GAIN = {"switchboard": 1.0, "ami": 0.7}
WORKERS = Workers(min(os.cpu_count() or 1, 5), device="cpu")  # too small for a GPU
FIGURES = {"mean_map": ("map", "mean"), "false_entry": ("false_entry_at_50", "")}


def main(size: Size) -> dict[str, Any]:
    if size.test:
        raise FloorcastError("residual-real is scored on `select` alone")
    figures = {name: corpus_figures(name, size) for name in GAIN}
    entries = figures["switchboard"]["all"]["false_entry"]
    met = entries["fused"] <= 0.75 * entries["control"]
    for name, own in figures.items():
        scores, few = own["all"]["mean_map"], own["few"]["mean_map"]
        gain, low, _ = scores["fused - control"]
        met &= gain >= GAIN[name] and low > 0 and scores["frozen"] >= REFERENCE_MAP[name] - 1
        met &= scores["mismatched"] - scores["frozen"] <= 0.1
        met &= few["fused"] - few["frozen"] >= -0.1
    return figures | {"select_chose_the_design": True, "target_met": met}


def corpus_figures(name: str, size: Size) -> dict[str, Any]:
    figures = {}
    for part, hours, only in [
        ("all", 1 if size.quick else TRAIN_HOURS[name], "frozen,fused,control,mismatched"),
        ("few", 0.5 if size.quick else FEW_HOURS, "frozen,fused"),
    ]:
        store = prepared_store(name, hours, size)
        folder = store.with_name(f"{store.name}-runs") / f"{hours}h"
        base = run_recipe("base-train", store, folder / "base", BASE, WORKERS)
        changes = {"base": str(base.path), "train_on": ["train"], "only": only}
        states = {"model": {"branches": {"states": {"feature": "text"}}}}
        seeds = {"seeds": [0]} if size.quick else {}
        run = run_recipe("stage-one", store, folder / "one", changes | states | seeds, WORKERS)
        results = Results(run)
        figures[part] = {"hours": hours} | {k: summary(results, *v) for k, v in FIGURES.items()}
        print(name, figures[part], file=sys.stderr, flush=True)
    return figures


def prepared_store(name: str, hours: float, size: Size) -> Path:
    """All of `select` and the first hours of `train`. The store keeps every state that it had."""
    whole = ami_store() if name == "ami" else zipped_store(name)
    recordings = list(map(whole.recording, whole.names("select")[: 2 if size.quick else None]))
    names = whole.names("train")
    for recording in (whole.recording(one) for start in range(3) for one in names[start::3]):
        if hours > 0:
            recordings.append(recording)
        hours -= recording.rows * ROW_S / 3600
    path = CACHE / f"residual-{name}{'-quick' * size.quick}"
    write_store(path, Corpus(whole.corpus, list(map(own_views, recordings)), whole.facts))
    precision = "bfloat16" if has_bfloat16(choose_device(None)) else "float32"
    extract(path, "text", STATES | {"precision": precision}, workers=Workers(WORKERS.jobs))
    return Store(path).path


def own_views(recording: Recording) -> Recording:
    """Each person in turn is the wearer. In a training meeting, two people are."""
    groups = [view for view in recording.views if view.mode == "group"]
    groups = groups[recording.rows % 2 :: 2] if recording.split == "train" else groups
    return dataclasses.replace(recording, views=groups or recording.views)


def summary(results: Results, metric: str, horizon: str) -> dict[str, Any]:
    """Each condition's figure, and each comparison's with its 95% interval."""
    lines: dict[str, Any] = {
        name: round(results.mean(name, metric, horizon), 2) for name in results.run.conditions
    }
    for first, second in results.comparisons:
        if gap := results.difference(first, second, metric, horizon):
            lines[f"{first} - {second}"] = [round(x, 2) for x in (gap.value, gap.low, gap.high)]
    return lines
