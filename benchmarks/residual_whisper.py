"""Stage one on whisper-tiny's states, on the rendered EasyCom corpus. It is synthetic.

The residual and its training are the built-in recipe's. The base is MiniROADA at an eighth of its
width, on the rendered stand-ins for EgoSpeak's features. Both train on Sessions 4-11 for fixed
epochs and are scored on Session 12. With `--test`, the residual trains on Sessions 4-12 as in the
study, and is scored on Sessions 1-3. The corpus, the states and the base are made once.
"""

import time
from typing import Any

from benchmarks._common import Size
from benchmarks._rendered import rendered_store
from floorcast.formats.files import remove
from floorcast.models.devices import choose_device, has_bfloat16
from floorcast.report.results import Results
from floorcast.store.runs import PROVENANCE
from floorcast.store.seal import freeze
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe, score_test

MODEL = "openai/whisper-tiny"
BASE = {"training": {"keep": "last"}, "model": {"base": {"embedding": 256, "hidden": 128}}}


def main(size: Size) -> dict[str, Any]:
    store = rendered_store(size.quick).path
    base, folder = store.with_name("whisper-base"), store.with_name("whisper-run")
    precision = "bfloat16" if has_bfloat16(choose_device(None)) else "float32"
    extract(store, "whisper", {"model": MODEL, "precision": precision})
    if not (base / PROVENANCE).exists():
        run_recipe("base-train", store, base, BASE)
    changes: dict[str, Any] = {
        "base": str(base),
        "only": "frozen,fused,control,mismatched",
        "model": {"branches": {"states": {"feature": "whisper"}}},
    }
    changes |= {} if size.test else {"train_on": ["train"]}
    changes |= {"seeds": [0]} if size.quick else {}
    remove(folder)
    start = time.process_time()
    run = run_recipe("stage-one", store, folder, changes)
    if size.test:
        freeze(run)
        score_test(folder)
    results = Results(run)
    gaps = {pair: results.difference(*pair, "map", "mean") for pair in results.comparisons}
    return {
        "synthetic": True,
        "split": results.split,
        "precision": precision,
        "seeds": len(run.seeds),
        "cpu_seconds": round(time.process_time() - start),
        "run": str(folder),
        "mean_map": {c: round(results.mean(c, "map", "mean"), 2) for c in run.conditions},
        "differences": {
            " - ".join(pair): [round(x, 2) for x in (gap.value, gap.low, gap.high)]
            for pair, gap in gaps.items()
        },
        "target_met": gaps["fused", "control"].low > 0,
    }
