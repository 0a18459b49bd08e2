"""Freezing a run: what is fixed before its test split may be scored."""

from datetime import UTC, datetime
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.formats.files import file_digest, read_json, write_json
from floorcast.metrics.protocol import PROTOCOL
from floorcast.metrics.thresholds import THRESHOLDS
from floorcast.settings import digest
from floorcast.store.locks import sole_writer
from floorcast.store.runs import INDEX, PROVENANCE, Run

FROZEN = "frozen.json"


def seal_of(run: Run) -> dict[str, Any] | None:
    """A frozen run's `time`, `hashes`, and `seal`, which is the hash of those hashes."""
    return read_json(run.path / FROZEN) if (run.path / FROZEN).exists() else None


def freeze(run: Run) -> str:
    """Record the run's hashes and return its seal. Freezing again only checks them."""
    with sole_writer(run.path):
        if seal_of(run) is None:
            if not (run.path / PROVENANCE).exists():
                raise FloorcastError(f"{run.path} is unfinished; give the same `run` command again")
            hashes = _hashes(run)
            time = datetime.now(UTC).isoformat(timespec="seconds")
            write_json(run.path / FROZEN, {"time": time, "seal": digest(hashes), "hashes": hashes})
        return require_frozen(run)


def require_frozen(run: Run) -> str:
    """The seal of a run that is frozen and has not changed since."""
    frozen = seal_of(run)
    if frozen is None:
        raise FloorcastError(f"{run.path} is not frozen; run `floorcast freeze` on it first")
    then, now = frozen["hashes"], _hashes(run)
    for name in sorted(then | now):
        if then.get(name) != now.get(name):
            raise FloorcastError(f"{run.path} has changed since it was frozen: {name}")
    return digest(now)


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
