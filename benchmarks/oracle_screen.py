"""The oracle screen on the rendered corpus. It checks the pipeline and is not evidence.

The states branch is left out: Omni's weights are a large download, and random ones add nothing.
"""

import tempfile
from typing import Any

from benchmarks._common import Size
from benchmarks._rendered import rendered_store
from benchmarks._studies import differences, means
from floorcast.report import verdicts
from floorcast.report.results import Results
from floorcast.store.runs import Job
from floorcast.training.runner import run_recipe


def main(size: Size) -> dict[str, Any]:
    store = rendered_store(size.quick)
    changes = {"model": {"branches": {"states": False}}} | ({"seeds": [0]} if size.quick else {})
    with tempfile.TemporaryDirectory() as folder:
        run = run_recipe("oracle-screen", store.path, folder, changes)
        results, shuffled = Results(run), run.summary(Job("shuffled-id", 0))
        return {
            "synthetic": True,
            "training_rows": shuffled["training_rows"],
            "parameters": shuffled["parameters"],
            "shuffled_share": round(shuffled["changed_share"], 3),
            "map_0.2": means(results, "map", "0.2"),
            "map_mean": means(results, "map", "mean"),
            "differences_0.2": differences(results, "map", "0.2"),
            "differences_mean": differences(results, "map", "mean"),
            "target_met": all(
                verdicts.beats(results, "aggregate-visible", rival, "map", "0.2")
                for rival in ("audio", "delayed")
            ),
        }
