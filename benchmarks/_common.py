"""Where benchmarks find data and keep prepared inputs, and how they time."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from floorcast.errors import FloorcastError
from floorcast.store.prepare import prepare
from floorcast.store.store import INDEX, Store

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FLOORCAST_DATA", ROOT.parent / "shared" / "data"))
CACHE = Path(os.environ.get("FLOORCAST_CACHE", ROOT / "build" / "benchmarks"))


class Size(NamedTuple):
    quick: bool
    test: bool


def data(name: str) -> Path:
    if not (DATA / name).exists():
        raise FloorcastError(f"{DATA / name} is missing; set FLOORCAST_DATA to the data folder")
    return DATA / name


def ami_store() -> Store:
    """Prepared once, and sealed."""
    if not (CACHE / "ami" / INDEX).exists():
        prepare("ami", data("ami/ami_manual.zip"), CACHE / "ami")
    return Store(CACHE / "ami")


def zipped_store(name: str) -> Store:
    """`switchboard` or `icsi`, prepared once, and sealed."""
    if not (CACHE / name / INDEX).exists():
        prepare("folder", data(f"{name}.zip"), CACHE / name)
    return Store(CACHE / name)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time of this process over the repeats; other load changes it little."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def measure_command(*arguments: object) -> Cost:
    """Run `floorcast`. A small go-between keeps this process's memory out of the peak."""
    go_between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)"
    )
    command = [sys.executable, "-m", "floorcast", *map(str, arguments)]
    figures = subprocess.check_output([sys.executable, "-c", go_between, *command], text=True)
    return Cost(*map(float, figures.split()))
