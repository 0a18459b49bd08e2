"""Pauses with their outcomes, as the frozen speech encoder's states."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.corpora.scenes.voices import MS, find_phrases, load_mono
from floorcast.formats.files import atomic
from floorcast.runtime.graph import Graph
from floorcast.training.jobs import Workers
from floorcast.voice.train.pauses import call_sides
from floorcast.voice.train.scenes.channels import Sounds
from floorcast.voice.train.scenes.endings import render_ending

ENCODER = "speech_encoder.onnx"
CALL_REPEATS, READ_PER_VOICE = 12, 24
SILERO_LAG_MS = 50  # it falls about this long after the detector does
Ending = tuple[np.ndarray, bool, str]  # a window of sound, whether the turn passed, and its origin


class Examples(NamedTuple):
    states: np.ndarray
    ended: np.ndarray
    origin: np.ndarray  # a voice or a call


def examples(calls: Path, work: Path, workers: Workers) -> dict[str, Examples]:
    """By source: synthetic turns, read speech, and the recorded calls."""
    folder = work / "endings"
    list(
        workers.map(
            _encode, [(n, calls, work) for n in SOURCES if not (folder / f"{n}.npz").exists()]
        )
    )
    return {name: Examples(**np.load(folder / f"{name}.npz")) for name in SOURCES}


def _encode(source: str, calls: Path, work: Path) -> None:
    encoder, sounds = Graph(work / ENCODER, 1), Sounds.read(work / "sounds")
    rng, found = np.random.default_rng(list(SOURCES).index(source)), []
    for sound, ended, origin in SOURCES[source](sounds, calls, work, rng):
        states = encoder.run({"sound": sound[None]})["states"][0]
        found.append((states.astype(np.float16), ended, origin))
    with atomic(work / "endings" / f"{source}.npz") as draft:
        np.savez(draft, **Examples(*map(np.array, zip(*found, strict=True)))._asdict())


def _spoken(sounds: Sounds, calls: Path, work: Path, rng: np.random.Generator) -> Iterator[Ending]:
    for folder in sorted((work / "spoken").iterdir()):
        before = np.zeros(0, np.float32)
        for path in sorted(folder.glob("[!.]*.opus")):
            clip = load_mono(path)
            if phrases := find_phrases(np.pad(clip, (0, 200 * MS)), 0, len(clip) + 200 * MS):
                gap = int(rng.integers(100, 900)) * MS
                earlier = np.pad(before, (0, gap)) * (rng.random() < 0.5)
                speech, end = np.concatenate([earlier, clip]), len(earlier) + phrases[-1].end
                yield render_ending(sounds, speech, end, rng), "whole" in path.name, folder.name
            before = clip


def _read(sounds: Sounds, calls: Path, work: Path, rng: np.random.Generator) -> Iterator[Ending]:
    """Learners of English hesitate within sentences."""
    synthetic = {folder.name for folder in (work / "spoken").iterdir()}
    for voice in (voice for voice in sounds.voices if voice.name not in synthetic):
        for ended in (True, False):
            pairs = zip(voice.phrases, voice.phrases[1:], strict=False)
            own = [
                one for one, then in pairs if one.final == ended and then.start - one.end > 200 * MS
            ]
            for at in rng.permutation(len(own))[: READ_PER_VOICE // 2]:
                speech = voice.samples[: own[at].end + 200 * MS]
                yield render_ending(sounds, speech, own[at].end, rng), ended, voice.name


def _called(sounds: Sounds, calls: Path, work: Path, rng: np.random.Generator) -> Iterator[Ending]:
    for side in call_sides(calls):
        for pause in side.pauses:
            speech, end = side.speaker[: pause.at + pause.samples], pause.at - SILERO_LAG_MS * MS
            render = functools.partial(render_ending, sounds, speech, end, rng, recorded=True)
            yield from ((render(), pause.other_next, side.call) for _ in range(CALL_REPEATS))


SOURCES = {"spoken": _spoken, "read": _read, "calls": _called}
