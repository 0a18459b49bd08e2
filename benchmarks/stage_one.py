"""Four epochs of stage one at the full base size, against re-running the base on 128-row windows.

Ours is a whole `run` of one condition and seed: the base's one pass, training, scores and report.
The baseline is only the base's forward passes. Its batches all cost the same, so a few are timed.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks._common import Size, cpu_seconds
from floorcast.corpora.recording import Corpus, ImportedFeature, Recording, Split, View
from floorcast.models.bases._base import BaseOptions, make_base
from floorcast.models.checkpoints import save_checkpoint
from floorcast.store.store import write_store
from floorcast.studies.easycom.released import AUDIO, RGB
from floorcast.timeline.rows import Span
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe

EPOCHS, WINDOW_ROWS, BATCH, EGOSPEAK_STRIDE = 4, 128, 64, 4
WIDTHS = {RGB: 2048, AUDIO: 5120}
ROWS: dict[Split, int] = {"train": 2000, "select": 50}


def main(size: Size) -> dict[str, Any]:
    torch.set_num_threads(1)
    shapes = {name: (width,) for name, width in WIDTHS.items()}
    base = make_base(BaseOptions(inputs=list(WIDTHS), train="none", dropout=0), shapes).eval()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_checkpoint(folder / "base.pt", base.state_dict())
        write_store(folder / "store", random_corpus())
        changes = {
            "base": str(folder / "base.pt"),
            "only": "fused",
            "seeds": [0],
            "train_on": ["train"],
        }
        ours_s = cpu_seconds(
            lambda: run_recipe(
                "stage-one", folder / "store", folder / "run", changes, Workers(device="cpu")
            )
        )
    windows = {name: torch.randn(BATCH, WINDOW_ROWS, width) for name, width in WIDTHS.items()}
    state = torch.zeros(BATCH, base.options.hidden)
    batch_s = cpu_seconds(lambda: base(windows, state, WINDOW_ROWS - 1), 1 if size.quick else 3)
    windows_s = batch_s * EPOCHS * ROWS["train"] / BATCH
    return {
        "rows": ROWS["train"],
        "seconds": ours_s,
        "windows_seconds": windows_s,
        "speed_up": windows_s / ours_s,
        "speed_up_at_stride_4": windows_s / EGOSPEAK_STRIDE / ours_s,
        "target_met": windows_s / ours_s >= 40,
    }


def random_corpus() -> Corpus:
    rng = np.random.default_rng(0)
    recordings, features = [], {name: ImportedFeature({}, {}) for name in (*WIDTHS, "omni")}
    for split, rows in ROWS.items():
        speech = [Span("AB"[i % 2], 2000 * i, 2000 * i + 1500) for i in range(rows // 10)]
        recordings.append(Recording(split, split, rows, [View("wearer", "group", ("A",))], speech))
        for name, width in WIDTHS.items():
            features[name].arrays[split] = {
                "values": rng.standard_normal((rows, width), np.float32)
            }
        features["omni"].arrays[split] = {
            "states": rng.standard_normal((rows, 4, 2048), np.float32).astype(np.float16),
            "phase": (np.arange(rows) % 10 + 1).astype(np.int8),
            "valid": np.ones(rows, bool),
        }
    return Corpus("random", recordings, {"synthetic": True}, features)
