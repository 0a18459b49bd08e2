"""Stage one on nine sessions at the full base size, against re-running the base on its windows.

Ours is a whole `run` of one condition and seed: the base's one pass, the read-out, the choice of
strength, training, scores and report. The baseline is only the base's forward passes, on a 128-row
window at every fourth row as EgoSpeak takes them. Its batches cost the same, so a few are timed.
"""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks._common import Size, cpu_seconds
from benchmarks._planted import Planting, plant, session
from floorcast.corpora.recording import Corpus, ImportedFeature
from floorcast.models.bases._base import BaseOptions, make_base
from floorcast.models.checkpoints import save_checkpoint
from floorcast.store.runs import Job, Run
from floorcast.store.store import write_store
from floorcast.studies.easycom.released import AUDIO, RGB
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe

EPOCHS, WINDOW_ROWS, BATCH, EGOSPEAK_STRIDE = 4, 128, 64, 4
WIDTHS = {RGB: 2048, AUDIO: 5120}
ROWS, SELECT_ROWS, SESSIONS = 7900, 150, 9


def main(size: Size) -> dict[str, Any]:
    torch.set_num_threads(1)
    shapes = {name: (width,) for name, width in WIDTHS.items()}
    base = make_base(BaseOptions(inputs=list(WIDTHS), train="none", dropout=0), shapes).eval()
    rows = 200 if size.quick else ROWS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_checkpoint(folder / "base.pt", base.state_dict())
        store = write_store(folder / "store", random_corpus(rows))
        plant(store, Planting(strength=1.6), unseen=True)
        changes = {
            "base": str(folder / "base.pt"),
            "only": "fused",
            "seeds": [0],
            "train_on": ["train"],
        }
        arguments = "stage-one", store.path, folder / "run", changes, Workers(device="cpu")
        ours_s = cpu_seconds(lambda: run_recipe(*arguments))
        scale = Run(folder / "run").summary(Job("fused", 0))["cross_validation"]["scale"]
    windows = {name: torch.randn(BATCH, WINDOW_ROWS, width) for name, width in WIDTHS.items()}
    state = torch.zeros(BATCH, base.options.hidden)
    batch_s = cpu_seconds(lambda: base(windows, state, WINDOW_ROWS - 1), 1 if size.quick else 3)
    windows_s = batch_s * EPOCHS * SESSIONS * rows / EGOSPEAK_STRIDE / BATCH
    return {
        "rows": SESSIONS * rows,
        "scale": scale,
        "seconds": round(ours_s, 1),
        "windows_seconds": round(windows_s),
        "speed_up": round(windows_s / ours_s, 1),
        "target_met": windows_s / ours_s >= 20,
    }


def random_corpus(rows: int) -> Corpus:
    rng, features = np.random.default_rng(0), {name: ImportedFeature({}, {}) for name in WIDTHS}
    recordings = [session(f"train{at}", "train", rows, rng) for at in range(SESSIONS)]
    recordings.append(session("select", "select", SELECT_ROWS, rng))
    for recording, (name, width) in itertools.product(recordings, WIDTHS.items()):
        values = rng.standard_normal((recording.rows, width), np.float32)
        features[name].arrays[recording.name] = {"values": values}
    return Corpus("random", recordings, {"synthetic": True}, features)
