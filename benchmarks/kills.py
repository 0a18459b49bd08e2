"""Kill `prepare`, `extract`, `run` and Ray workers at seeded random moments, and resume them.

After each kill, every finished file must be one that an undisturbed command writes. The same
command must then end with exactly the undisturbed result.
"""

import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import Size
from floorcast.cli import main as floorcast
from floorcast.training import loop, runner  # noqa: F401 (imported before forking)
from tests.cluster import kill_worker_in, local_cluster
from tests.made_up import results, write_calls

TRAINING = ["--set", "seeds=[0,1]", "--set", "batches.rows=32", "--set", "training.epochs=3"]


def _quietly(command: list[str]) -> None:
    loop.SAVE_EVERY_S = 0  # so that kills fall between and within saves
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os._exit(floorcast(command))


def _finishes(command: list[str], within_s: float | None = None) -> bool:
    """A fork starts at once, so the kill falls in the command's work, not in its imports."""
    process = multiprocessing.get_context("fork").Process(target=_quietly, args=(command,))
    process.start()
    process.join(within_s)
    process.kill()
    process.join()
    return process.exitcode == 0


def _kill_and_resume(command: list[str], target: Path, kills: int, rng: np.random.Generator) -> int:
    """How many kills lost something."""
    before = target.with_name("before")
    shutil.copytree(target, before)
    start = time.perf_counter()
    assert _finishes(command)
    seconds, expected, faults = time.perf_counter() - start, results(target), 0
    while kills:
        shutil.rmtree(target)
        shutil.copytree(before, target)
        if not _finishes(command, rng.uniform(0, seconds)):
            left = {k: v for k, v in results(target).items() if not k.endswith(loop.RESUME)}
            whole = left.items() <= expected.items()
            faults += not (whole and _finishes(command) and results(target) == expected)
            kills -= 1
    assert results(target) == expected or faults
    shutil.rmtree(before)
    return faults


def _kill_ray_workers(
    command: list[str], target: Path, kills: int, rng: np.random.Generator
) -> int:
    expected, faults = results(target), 0
    with local_cluster() as address, ThreadPoolExecutor(1) as pool:
        while kills:
            shutil.rmtree(target)
            running = pool.submit(floorcast, [*command, "--ray", address])
            while not running.done() and not any(target.glob("*/seed-*")):
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 1))
            kills -= kill_worker_in(target)
            faults += running.result() != 0 or results(target) != expected
    return faults


def main(size: Size) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    counts = {"prepare": 30, "extract": 30, "run": 40, "ray_worker": 5}
    if size.quick:
        counts = {"prepare": 3, "extract": 3, "run": 3, "ray_worker": 1}
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        calls, store, run = write_calls(home / "calls", 8, 60), home / "store", home / "run"
        store.mkdir()
        run.mkdir()
        train = ["run", "timing", "--store", str(store), "-o", str(run), *TRAINING]
        steps = {
            "prepare": (["prepare", "folder", str(calls), "-o", str(store)], store),
            "extract": (["extract", str(store), "logmel"], store),
            "run": (train, run),
        }
        faults = {name: _kill_and_resume(*step, counts[name], rng) for name, step in steps.items()}
        faults["ray_worker"] = _kill_ray_workers(train, run, counts["ray_worker"], rng)
    return {"kills": counts, "faults": faults, "target_met": not any(faults.values())}
