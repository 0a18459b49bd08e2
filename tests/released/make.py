"""Write `0.1.0.tar.xz`: a store, frozen runs and exported models, as floorcast 0.1.0 wrote them.

Run it from a checkout of the released commit, f134cad, whose code and test helpers it uses:

    PYTHONPATH=src:. python PATH/TO/make.py /srv/floorcast PATH/TO/0.1.0.tar.xz

The first argument is a new working folder. Its name ends up in the files, and it is removed at the
end. All calls are made up. `expected/` holds what that commit itself scored and predicted.
"""

import contextlib
import dataclasses
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from tests.runtime.test_rebuild import write_bank

import floorcast
from floorcast.cli import main
from floorcast.corpora.recording import Clip, Corpus
from floorcast.corpora.scenes.speech import speak
from floorcast.corpora.scenes.voices import buzzing_voice
from floorcast.formats.transcripts import write_rttm
from floorcast.store.store import write_store
from tests.factories import recording
from tests.language_model import save_language_model

SECONDS = 30
BRIEF = "training.loaders=0 training.threads=1 training.epochs=2 training.learning_rate=0.01"
SCORED = f"{BRIEF} scoring.resamples=100"
STUDY = f'{SCORED} seeds=[0] modes=["group"]'
STATES = "model.branches.states.feature=text model.branches.states.hidden=8"
STATES += " model.branches.states.width=8"
# Each run's recipe, base and settings, in order.
RUNS = {
    "listener": (
        None,
        f"{BRIEF} model.channels=[4,4,4] model.width=16 batches={{windows=4,rows=10}}",
    ),
    "ending": ("listener", f"{BRIEF} model.width=16 batches={{windows=2,rows=30}}"),
    "reader": (
        None,
        f"{BRIEF} teacher=language-model teacher_layers=2 model.width=16"
        " model.embedding=4 batches={windows=2,rows=20}",
    ),
    "bundled": (
        "reader",
        f"{SCORED} model.head.width=16 model.head.seat_notes=8 model.branches.timing.width=8"
        " batches={windows=4,rows=32}",
    ),
    "timing": (
        None,
        f"{SCORED} model.head.width=8 model.branches.timing.width=8 batches={{windows=4,rows=32}}",
    ),
    "base-train": (
        None,
        f'{STUDY} model.base={{inputs=["activity.ticks"],embedding=12,hidden=8}}',
    ),
    "stage-one": (
        "base-train",
        f"{STUDY} {STATES} model.branches.hidden.width=8 model.head.width=8 batches.windows=64",
    ),
    "stage-two": ("stage-one", SCORED),
    "oracle-screen": (
        None,
        f"{STUDY} {STATES} model.branches.audio.width=8 model.branches.people.width=8"
        " model.branches.audio.frame_width=2 model.branches.audio.row_width=4 model.head.width=8",
    ),
}
TESTED = ["timing", "bundled", "base-train", "stage-one", "stage-two", "oracle-screen"]
EXPORTS = {
    "timing": "--listener listener",
    "bundled": "--listener ending",
    "stage-one": "--listener listener --condition fused",
    "stage-two": "--listener listener --condition fused",
}


def command(line):
    assert main(line.split()) == 0, line


def call(name, split, seed):
    """Three buzzing voices. The first is the wearer, on channel 0."""
    talk, rng = recording(name, split, seed, SECONDS), np.random.default_rng(seed)
    sound = np.zeros((SECONDS * 16000, 2))
    for index, speaker in enumerate("ABC"):
        spans = [(16 * s.start_ms, 16 * s.end_ms) for s in talk.speech if s.speaker == speaker]
        sound[:, min(index, 1)] += speak(buzzing_voice(index), spans, len(sound), rng, 0.5)
    path = Path("media", f"{name}.wav").resolve()
    wavfile.write(path, 16000, (1000 * sound).astype(np.int16))
    clips = [Clip(0, talk.rows, str(path))]
    return dataclasses.replace(talk, views=talk.views[::3], clips=clips)


def write_inputs():
    Path("media").mkdir()
    splits = ["train", "train", "select", "test"]
    calls = [call(f"call{seed}", split, seed) for seed, split in enumerate(splits)]
    write_store(Path("store"), Corpus("made-up", calls, {"synthetic": True}))
    write_rttm(Path("call.rttm"), "call", calls[-1].speech)
    lines = [f"call {w.speaker} {w.start_ms / 1000} 0.3 {w.text}\n" for w in calls[-1].words]
    Path("call.ctm").write_text("".join(lines))
    wavfile.write("call.wav", 16000, wavfile.read("media/call3.wav")[1][: 4 * 16000])
    write_bank(Path("bank"))
    save_language_model(Path("language-model"))


def write_runs():
    command("extract store logmel sidecar")
    command("extract store text --set model=language-model")
    command("extract store scenes --set bank=bank --set passes=1")
    command("extract store monologues --set bank=bank --set share=0.8")
    for name, (base, settings) in RUNS.items():
        options = [f"--set {setting}" for setting in settings.split()]
        options += [f"--base {base}"] if base else []
        command(f"run {name} --store store -o {name} {' '.join(options)}")
        if name == "listener":
            command("extract store heard --set listener=listener")
    for name in TESTED:
        command(f"freeze {name}")
    command("test timing")  # so that the ledger holds a look
    Path("models").mkdir()
    for name, options in EXPORTS.items():
        command(f"export {name} {options} -o models/{name}")


def write_expected():
    """Tests run on a copy, so that the kept runs still have their first look ahead of them."""
    expected = Path("expected").resolve()
    with contextlib.chdir(shutil.copytree(".", "copy", ignore=shutil.ignore_patterns("copy"))):
        expected.mkdir()
        for name in TESTED:
            command(f"test {name}")
            shutil.copyfile(f"{name}/metrics.csv", expected / f"{name}.csv")
            forecasts = Path(name).glob("*/*/forecasts/call3,*.npz")
            probs = {path.as_posix(): np.load(path)["probs"] for path in forecasts}
            np.savez(expected / f"{name}.npz", **probs)
    for name in EXPORTS:
        model = floorcast.load(f"models/{name}")
        timing = model.predict("call.rttm", "A", "call.ctm", mode="group", duration=SECONDS)
        np.savez(expected / f"{name}-rttm.npz", **timing.arrays())
        np.savez(expected / f"{name}-wav.npz", **model.predict("call.wav", "0").arrays())


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    home, archive = (Path(argument).resolve() for argument in sys.argv[1:])
    home.mkdir()
    with contextlib.chdir(home):
        write_inputs()
        write_runs()
        write_expected()
        for folder in ("copy", "media", "bank"):
            shutil.rmtree(folder)
        for page in Path().glob("*/report.html"):  # large, and never read back
            page.unlink()
        with tarfile.open(archive, "w:xz", preset=9) as tar:
            tar.add(".", filter=anonymous)
    shutil.rmtree(home)
