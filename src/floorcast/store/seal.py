"""Freezing a run: what is fixed before its test split may be scored."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.formats.files import file_digest, read_json, write_json
from floorcast.formats.tables import read_table
from floorcast.metrics.protocol import PROTOCOL
from floorcast.metrics.thresholds import THRESHOLDS
from floorcast.settings import digest
from floorcast.store.locks import sole_writer
from floorcast.store.runs import INDEX, PROVENANCE, Run

FROZEN = "frozen.json"
INPUTS = ("annotations", "audit", "mask")
AUDIT_FILES = ("plan.json", "results.json")


def seal_of(run: Run) -> dict[str, Any] | None:
    """A frozen run's `time`, `hashes`, and `seal`, which is the hash of those hashes."""
    return read_json(run.path / FROZEN) if (run.path / FROZEN).exists() else None


def freeze(run: Run) -> str:
    """Record the run's hashes and return its seal. Freezing again only checks them."""
    run.refuse_fold()
    with sole_writer(run.path):
        if seal_of(run) is None:
            if not (run.path / PROVENANCE).exists():
                raise FloorcastError(f"{run.path} is unfinished; give the same `run` command again")
            hashes = _hashes(run) | {name: _input_hash(run, name) for name in _inputs(run)}
            time = datetime.now(UTC).isoformat(timespec="seconds")
            write_json(run.path / FROZEN, {"time": time, "seal": digest(hashes), "hashes": hashes})
        return require_frozen(run)


def require_frozen(run: Run, *, new_annotations: bool = False) -> str:
    """The seal of a run that is frozen and has not changed since.

    With `new_annotations`, the recipe's own and their audit will not be read, so they may differ.
    """
    frozen = seal_of(run)
    if frozen is None:
        raise FloorcastError(f"{run.path} is not frozen; run `floorcast freeze` on it first")
    then, now = frozen["hashes"], _hashes(run)
    for name in sorted((then | now).keys() - set(INPUTS)):
        if then.get(name) != now.get(name):
            raise FloorcastError(f"{run.path} has changed since it was frozen: {name}")
    for name in ("mask",) if new_annotations else INPUTS:
        if name in then and then[name] != _input_hash(run, name):  # older seals hold none of these
            raise FloorcastError(
                f"the {name} at {_inputs(run)[name]} changed after {run.path} was frozen; "
                "restore what was frozen"
                + ", or score a tested run again with `test --annotations`"
                * (name != "mask")
            )
    return digest(then)


def _inputs(run: Run) -> dict[str, Path]:
    """What decides the scores from outside the run's folder."""
    return {name: path for name, path in run.recipe.scoring if name in INPUTS and path}


def _input_hash(run: Run, name: str) -> str:
    path = _inputs(run)[name]
    if name == "audit":
        files = [path / file for file in AUDIT_FILES]
        return digest([read_json(file) if file.is_file() else None for file in files])
    if not path.is_file():
        raise FloorcastError(f"{run.path} is scored with the {name} at {path}, which is missing")
    if name == "annotations":  # by its cells, so that saving it again changes nothing
        return digest(read_table(path, ["recording", "label"]).columns)
    return file_digest(path)


def _hashes(run: Run) -> dict[str, str]:
    patterns = (
        INDEX,
        "recipe.toml",
        THRESHOLDS,
        "done.json",
        "about.json",
        "[!.]*.pt",
        "[!.]*.onnx",
    )
    files = sorted(path for pattern in patterns for path in run.path.rglob(pattern))
    hashes = {path.relative_to(run.path).as_posix(): file_digest(path) for path in files}
    return hashes | {"event protocol": digest(PROTOCOL)}
