"""Decode collected sound into a folder of samples, with its utterances cut into phrases.

Silero VAD says where speech may be, so the phrases' bounds are model-made.
"""

import functools
import itertools
from pathlib import Path

import numpy as np

from floorcast.corpora.scenes.voices import find_phrases, load_mono
from floorcast.formats.tables import read_table, write_table
from floorcast.frontend.resample import RATE
from floorcast.training.jobs import Workers
from floorcast.voice.train.synthesis.silero import Silero

UTTERANCES_PER_JOB = 30
Utterance = tuple[int, int, str]
_silero = functools.cache(Silero)


def _decode(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    np.save(target, load_mono(source))


def _mark(path: Path, utterances: list[Utterance]) -> list[tuple[object, ...]]:
    silero, samples = _silero(), load_mono(path)
    lines: list[tuple[object, ...]] = []
    for start, end, ending in utterances:
        for phrase in find_phrases(samples, start, end, silero.may_be_speech):
            final = {"whole": 1, "broken": 0, "unknown": ""}[ending] if phrase.final else 0
            final = "" if ending == "unknown" else final
            lines.append((path.name, phrase.start / RATE, phrase.end / RATE, final))
    return lines


def cut_into_phrases(collected: Path, sounds: Path, workers: Workers) -> None:
    files = sorted(collected.glob("*/*.opus"), key=lambda file: -file.stat().st_size)
    targets = [sounds / file.relative_to(collected).with_suffix(".npy") for file in files]
    list(workers.map(_decode, list(zip(files, targets, strict=True))))
    if (sounds / "voices/index.csv").exists():  # marked before
        return
    table = read_table(collected / "voices/index.csv", ["file", "start_s", "end_s", "ending"])
    starts, ends = ((table.numbers(name) * RATE).astype(int) for name in ("start_s", "end_s"))
    utterances: dict[Path, list[Utterance]] = {}
    for file, start, end, ending in zip(
        table.text("file"), starts, ends, table.text("ending"), strict=True
    ):
        path = (sounds / "voices" / file).with_suffix(".npy")
        utterances.setdefault(path, []).append((start, end, ending))
    calls = [
        (path, own[first : first + UTTERANCES_PER_JOB])
        for path, own in utterances.items()
        for first in range(0, len(own), UTTERANCES_PER_JOB)
    ]
    lines = sorted(itertools.chain.from_iterable(workers.map(_mark, calls)))
    write_table(sounds / "voices/index.csv", ["file", "start_s", "end_s", "final"], lines)
