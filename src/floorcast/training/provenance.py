"""What a run was made from."""

import platform
from importlib import metadata
from pathlib import Path

import floorcast
from floorcast.formats.files import file_digest, write_json
from floorcast.settings import digest
from floorcast.store.runs import PROVENANCE, Run
from floorcast.store.store import Store


def base_digest(base: str) -> str | None:
    """Of a checkpoint, or of every kept checkpoint of a run."""
    if not base:
        return None
    if not Path(base).is_dir():
        return file_digest(Path(base))
    run = Run(base)
    return digest([run.index["base"], *(file_digest(run.checkpoint(job)) for job in run.jobs)])


def write_provenance(run: Run, store: Store) -> None:
    """Written once, so that it names the code that did the training."""
    path = run.path / PROVENANCE
    if path.exists():
        return
    source = sorted(Path(floorcast.__file__).parent.rglob("*.py"))
    packages = ("floorcast", "numpy", *["torch"] * (not run.recipe.imported))
    provenance = {
        "recipe": digest(run.index["recipe"]),
        "code": digest([file_digest(file) for file in source]),
        "corpus": store.corpus,
        "recordings": run.index["recordings"],
        "base": run.index["base"],
        "features": {name: feature.key for name, feature in run.features.items()},
        "plugins": run.index.get("plugins", {}),
        "versions": {"python": platform.python_version()}
        | {p: metadata.version(p) for p in packages},
        "jobs": [
            job._asdict() | run.summary(job) | {"sha256": file_digest(run.checkpoint(job))}
            for job in run.jobs
        ],
    }
    write_json(path, provenance)
