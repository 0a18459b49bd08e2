"""Make the bundled model from the data folder. After a kill, the same command goes on.

python -m floorcast.voice.train.build DATA WORK
"""

import dataclasses
import os
import sys
from pathlib import Path

from floorcast.corpora.recording import Corpus
from floorcast.formats.files import atomic
from floorcast.models.checkpoints import load_checkpoint, save_checkpoint
from floorcast.store.prepare import prepare
from floorcast.store.runs import Run
from floorcast.store.store import INDEX, Store, write_store
from floorcast.training.export import export
from floorcast.training.extract import extract
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe
from floorcast.voice.train.synthesis.collect import collect
from floorcast.voice.train.synthesis.phrases import cut_into_phrases
from floorcast.voice.train.tasks.voice_forecast import WEIGHTS

SOURCES = {
    "ami": ("ami", "ami/ami_manual.zip"),
    "icsi": ("folder", "icsi.zip"),
    "switchboard": ("folder", "switchboard.zip"),
    "primock57": ("folder", "primock57.zip"),
}


def corpus_store(data: Path, work: Path, name: str) -> Store:
    reader, source = SOURCES[name]
    made = (work / name / INDEX).exists()
    return Store(work / name) if made else prepare(reader, data / source, work / name)


def conversations(data: Path, work: Path) -> Path:
    """Meetings and calls in one store, without their `test` splits."""
    if not (work / "conversations" / INDEX).exists():
        recordings = []
        for name in ("ami", "icsi", "switchboard"):
            store = corpus_store(data, work, name)
            select = store.names("select")[: 0 if name == "icsi" else 24]
            for recording in map(store.recording, store.names("train") + select):
                recordings.append(dataclasses.replace(recording, name=f"{name}-{recording.name}"))
        write_store(work / "conversations", Corpus("conversations", recordings))
    return work / "conversations"


def build_sounds(data: Path, work: Path, workers: Workers) -> None:
    from floorcast.voice.train.synthesis.speak_turns import speak_turns  # it needs Piper

    stores = [corpus_store(data, work, name) for name in ("primock57", "switchboard")]
    speak_turns(stores, work / "spoken", workers)
    if not (work / "collected").exists():
        with atomic(work / "collected") as draft:
            collect(data, work / "spoken", draft)
    cut_into_phrases(work / "collected", work / "sounds", workers)


def build_detector(store: Path, work: Path, workers: Workers) -> None:
    extract(store, "scenes", {"sounds": work / "sounds"}, workers=workers)
    loaders = {"training": {"loaders": workers.jobs // 3}}
    run_recipe("voice-activity", store, work / "detector", loaders)


def build_forecaster(store: Path, work: Path, encoder: Path | None, workers: Workers) -> None:
    extract(
        store,
        "detected-activity",
        {"detector": work / "detector"},
        workers=Workers(1 + workers.jobs // 4),
    )
    changes = {"base": str(encoder or ""), "training": {"loaders": 12 * (workers.jobs >= 8)}}
    run_recipe("bundled", store, work / "forecaster", changes)


def export_networks(work: Path) -> None:
    """With the forecaster's checkpoint, from which the recipe `fine-tune` starts."""
    if not (work / "model").exists():
        export(work / "forecaster", work / "model", parts=[work / "detector"], half=True)
    run = Run(work / "forecaster")
    weights = load_checkpoint(run.checkpoint(run.jobs[0]))
    halves = {name: own.half() if own.is_floating_point() else own for name, own in weights.items()}
    save_checkpoint(work / "model" / WEIGHTS, halves)


def main(data: Path, work: Path) -> None:
    from floorcast.voice.train.turn_end import add_turn_end

    workers, store = Workers(os.cpu_count() or 1), conversations(data, work)
    build_sounds(data, work, workers)
    build_detector(store, work, workers)
    run_recipe("word-encoder", work / "ami", work / "encoder")
    build_forecaster(store, work, work / "encoder", workers)
    export_networks(work)
    add_turn_end(work / "model", data / "recordings/bank", work, workers)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
