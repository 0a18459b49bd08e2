"""How long the command takes to answer at all."""

import statistics
from typing import Any

from benchmarks._common import Size, measure_command
from floorcast.cli.demo import SAMPLE


def main(size: Size) -> dict[str, Any]:
    def median_s(*arguments: object) -> float:
        times = [measure_command(*arguments).wall_s for _ in range(3 if size.quick else 9)]
        return round(statistics.median(times), 3)

    help_s = median_s("--help")
    predict_s = median_s("predict", SAMPLE.with_suffix(".opus"), "--wearer", 1)
    return {"help_s": help_s, "predict_s": predict_s, "target_met": help_s < 0.3 and predict_s < 1}
