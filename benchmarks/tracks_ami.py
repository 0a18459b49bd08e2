"""The track controls on AMI's real per-person timing: does identity help? It has no target."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks._common import Size, ami_store
from benchmarks._studies import differences, means
from floorcast.corpora.recording import Corpus
from floorcast.report import verdicts
from floorcast.report.results import Results
from floorcast.store.store import write_store
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe

METRICS = {"map": "mean", "false_entry_at_50": ""}


def main(size: Size) -> dict[str, Any]:
    ami = ami_store()
    train, select = ami.names("train"), ami.names("select")
    names = [*train[::62], select[0]] if size.quick else [*train[::4], *select]
    with tempfile.TemporaryDirectory() as folder:
        store = write_store(Path(folder, "store"), Corpus("ami", list(map(ami.recording, names))))
        extract(store.path, "sidecar", {"slots": 4})
        changes = {"seeds": [0]} if size.quick else {}
        run = run_recipe("tracks-ami", store.path, Path(folder, "run"), changes)
        results = Results(run)
        paired = {name: differences(results, name, horizon) for name, horizon in METRICS.items()}
        return {
            "training_meetings": len(store.names("train")),
            "training_rows": run.summary(run.jobs[0])["training_rows"],
            **{name: means(results, name, horizon) for name, horizon in METRICS.items()},
            "differences": paired,
            "continuity_supported": verdicts.conclude(results).supported,
        }
