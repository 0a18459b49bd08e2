"""What would stop a study hours in, found in seconds."""

import importlib.util
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError, missing_extra
from floorcast.formats.lfs import refuse_pointer
from floorcast.studies.easycom.clips import TRANSCRIPTS, read_clips
from floorcast.studies.easycom.released import FOLDERS, TARGETS, read_array
from floorcast.studies.easycom.sessions import SESSIONS, find_root
from floorcast.studies.reproduction.steps import STEPS

OMNI_WEIGHTS_GB = 12


def require_extras(steps: Sequence[str]) -> None:
    for module in ("torch", *(module for name in steps for module in STEPS[name].modules)):
        if importlib.util.find_spec(module) is None:
            raise missing_extra(ModuleNotFoundError(name=module))


def check_files(
    steps: Sequence[str], sources: Mapping[str, Path | None], base: Path | None
) -> None:
    """Every fault is named at once."""
    checks: dict[str, Callable[[Path], Any]] = {"easycom": _easycom, "egospeak": _egospeak}
    given = [(checks[name], sources[name], name) for name in checks if name in steps]
    faults = [f"give --{name}, the folder of that download" for _, path, name in given if not path]
    for check, path, _ in [*given, (_checkpoint, base, "")]:
        try:
            path and check(path)
        except FloorcastError as error:
            faults.append(str(error))
    if faults:
        raise FloorcastError("; ".join(faults))


def _easycom(source: Path) -> None:
    read_clips(find_root(source, "Main", TRANSCRIPTS))


def _egospeak(source: Path) -> None:
    root = find_root(source, "EasyCom", TARGETS)
    for folder in (TARGETS, *FOLDERS.values()):
        for session in SESSIONS:
            read_array(root / folder / f"{session.name}.npy")


def _checkpoint(path: Path) -> None:
    from floorcast.models.bases.miniroad import sizes_of
    from floorcast.training.frozen_base import base_weights

    if not path.exists():
        raise FloorcastError(f"{path}: no such checkpoint or run")
    if path.is_file():
        refuse_pointer(path)
        sizes_of(base_weights(str(path)), path)


def check_disk(steps: Sequence[str], folder: Path) -> None:
    needed_gb = sum(STEPS[name].gigabytes for name in steps)
    free_gb = shutil.disk_usage(next(p for p in _upwards(folder) if p.exists())).free / 1e9
    if needed_gb > free_gb:
        raise FloorcastError(f"this needs about {needed_gb:.0f} GB, and {folder} has {free_gb:.0f}")


def _upwards(folder: Path) -> Iterator[Path]:
    yield from (folder.resolve(), *folder.resolve().parents)


def check_device(steps: Sequence[str], asked: str | None) -> None:
    import torch

    from floorcast.models.devices import choose_device

    device = choose_device(asked)
    if "omni" not in steps:
        return
    if device.type == "cpu" and asked is None:
        raise FloorcastError(
            "there is no GPU, and Omni's states take weeks on a CPU; give --ray for a cluster that "
            "has one, --device cpu if you mean that, or --rehearse to try the path"
        )
    if (
        device.type == "cuda"
        and (free := torch.cuda.mem_get_info(device)[0] / 1e9) < OMNI_WEIGHTS_GB
    ):
        raise FloorcastError(f"Omni needs {OMNI_WEIGHTS_GB} GB of the GPU, and {free:.0f} are free")
