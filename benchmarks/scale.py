"""A CPU-bound run of four seeds with one worker, with two processes, and on two Ray nodes."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks._common import Size, measure_command
from floorcast.store.prepare import prepare
from tests.cluster import local_cluster
from tests.made_up import results, write_calls


def main(size: Size) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        store = prepare("folder", write_calls(home / "calls", 10, 600, rate=0), home / "store").path
        settings = [
            "--set",
            "seeds=[0,1,2,3]",
            "--set",
            f"training.epochs={4 if size.quick else 30}",
        ]

        def seconds(name: str, *options: object) -> float:
            command = ["run", "timing", "--store", store, "-o", home / name, "--device", "cpu"]
            return measure_command(*command, *settings, *options).wall_s

        one, two = seconds("one"), seconds("two", "--jobs", 2)
        with local_cluster() as address:
            on_ray = seconds("ray", "--ray", address)
        equal = results(home / "one") == results(home / "two") == results(home / "ray")
    return {
        "one_worker_s": round(one, 1),
        "processes_speed_up": round(one / two, 2),
        "ray_speed_up": round(one / on_ray, 2),
        "equal_results": equal,
        "target_met": equal and one / max(two, on_ray) >= 1.7,
    }
