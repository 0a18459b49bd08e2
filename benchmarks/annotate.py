"""A small real model's labels on AMI, audited against AMI's own; and right and corrupted labels."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import Size, ami_store, data
from floorcast.annotations.gate import RESULTS
from floorcast.annotations.table import NO, YES, Annotations, add_annotations
from floorcast.cli import floorcast
from floorcast.formats.files import read_json

MODEL = "google/flan-t5-small"
AUDITED, CORRUPTED_SHARE = 400, 0.25


def main(size: Size) -> dict[str, Any]:
    store, items = ami_store().path, 20 if size.quick else AUDITED
    with tempfile.TemporaryDirectory() as folder:
        tables = {name: Path(folder) / f"{name}.csv" for name in ("model", "right", "corrupted")}
        _run("annotate", store, "--from-ami", data("ami/ami_manual.zip"), "-o", tables["right"])
        _run("annotate", store, "--model", MODEL, "--limit", items, "-o", tables["model"])
        _corrupt(tables["right"], tables["corrupted"])
        found = {}
        for name, table in tables.items():
            audit = table.with_suffix("")
            _run("audit", "draw", table, "--store", store, "--size", AUDITED, "-o", audit)
            _run("audit", "read", audit, tables["right"])
            result = read_json(audit / RESULTS)[-1]
            kappas = {f"{kind}_kappa": own["kappa"] for kind, own in result["kinds"].items()}
            found[name] = kappas | {"passed": result["passed"]}
    gate_works = found["right"]["passed"] and not found["corrupted"]["passed"]
    return {"labeller": MODEL, "items": items, **found, "target_met": gate_works}


def _run(*arguments: object) -> None:
    floorcast.main(list(map(str, arguments)), standalone_mode=False)


def _corrupt(source: Path, target: Path) -> None:
    rng, opposite = np.random.default_rng(0), {YES: NO, NO: YES}
    add_annotations(
        target,
        (
            dataclasses.replace(row, label=opposite.get(row.label, row.label))
            if rng.random() < CORRUPTED_SHARE
            else row
            for row in Annotations(source).history
        ),
    )
