import argparse
import importlib
import json
import os
from pathlib import Path

from floorcast.errors import FloorcastError

if __name__ == "__main__":
    # Before NumPy loads: its idle threads would otherwise count in the peers' CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from benchmarks._common import Size

    names = sorted(path.stem.replace("_", "-") for path in Path(__file__).parent.glob("[!_]*.py"))
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("name", choices=names)
    parser.add_argument("--quick", action="store_true", help="a smoke test, with no verdict")
    parser.add_argument("--test", action="store_true", help="score the test split: a look")
    arguments = parser.parse_args()
    benchmark = importlib.import_module(f"benchmarks.{arguments.name.replace('-', '_')}")
    try:
        figures = benchmark.main(Size(arguments.quick, arguments.test))
    except FloorcastError as error:
        raise SystemExit(f"benchmarks: {error}") from None
    met = figures.pop("target_met", None)  # a benchmark that only measures has none
    verdict = {} if met is None or arguments.quick else {"target_met": bool(met)}
    print(json.dumps({"benchmark": arguments.name, "quick": arguments.quick, **figures, **verdict}))
