import argparse
import json
import os

from floorcast.errors import FloorcastError
from floorcast.settings import import_kind, kinds

if __name__ == "__main__":
    # Before NumPy loads: its idle threads would otherwise count in the peers' CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from benchmarks._common import Size

    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("name", choices=kinds("benchmarks"))
    parser.add_argument("--quick", action="store_true", help="a small size, within a minute")
    parser.add_argument("--test", action="store_true", help="score AMI's test split: a look")
    arguments = parser.parse_args()
    try:
        figures = import_kind("benchmarks", arguments.name).main(
            Size(arguments.quick, arguments.test)
        )
    except FloorcastError as error:
        raise SystemExit(f"benchmarks: {error}") from None
    figures["target_met"] = bool(figures.pop("target_met"))
    print(json.dumps({"benchmark": arguments.name, "quick": arguments.quick, **figures}))
