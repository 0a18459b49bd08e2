"""Recorded voices, cut into phrases: runs of speech with no pause in them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.formats.tables import read_table
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE

MS = RATE // 1000
FRAME = 10 * MS
MIN_PAUSE, MIN_PHRASE = 120 * MS, 100 * MS
Detector = Callable[[np.ndarray], np.ndarray]  # which 10-ms frames of a sound may hold speech


class Phrase(NamedTuple):
    start: int  # in samples
    end: int
    final: float = np.nan  # 1 if it ends its utterance, 0 if more follows


@dataclass(frozen=True)
class Voice:
    name: str
    samples: np.ndarray
    phrases: list[Phrase]

    @functools.cached_property
    def gain(self) -> float:
        """What brings its speech to a root mean square of 1."""
        some = self.phrases[:: max(1, len(self.phrases) // 40)]
        return 1 / rms(np.concatenate([self.samples[p.start : p.end] for p in some]))

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return np.array([phrase.end - phrase.start for phrase in self.phrases])

    @functools.cached_property
    def pauses(self) -> list[tuple[int, int]]:
        """Room tone and breaths, well clear of speech."""
        pairs = zip(self.phrases, self.phrases[1:], strict=False)
        gaps = [(before.end + 150 * MS, after.start - 60 * MS) for before, after in pairs]
        return [(start, end) for start, end in gaps if end - start > 150 * MS]


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float32)))) + 1e-12


def load_mono(path: Path) -> np.ndarray:
    """Sound, or a `.npy` of samples that were decoded before, which is memory-mapped."""
    if path.suffix == ".npy":
        return np.asarray(np.load(path, mmap_mode="r"))
    return load_sound(path).mean(axis=0)


def read_voices(
    folder: Path, keep: Callable[[str], bool] = lambda name: True, possible: Detector | None = None
) -> list[Voice]:
    """One voice for each file of `index.csv` whose stem `keep` accepts.

    Lines with a `final` column are phrases. Others are utterances, and are cut here.
    """
    table = read_table(folder / "index.csv", ["file", "start_s", "end_s"])
    bounds = np.rint([table.numbers("start_s") * RATE, table.numbers("end_s") * RATE]).astype(int)
    lines: dict[str, list[Phrase]] = {}
    for file, start, end, final in zip(
        table.text("file"), *bounds.tolist(), table.text("final"), strict=True
    ):
        lines.setdefault(file, []).append(Phrase(start, end, float(final or "nan")))
    voices = []
    for file, phrases in lines.items():
        if keep(Path(file).stem):
            samples = load_mono(folder / file)
            if "final" not in table.columns:
                phrases = [
                    found
                    for line in phrases
                    for found in find_phrases(samples, line.start, line.end, possible)
                ]
            voices.append(Voice(Path(file).stem, samples, phrases))
    return voices


def find_phrases(
    samples: np.ndarray, start: int, end: int, possible: Detector | None = None
) -> list[Phrase]:
    """An utterance's phrases, by loudness."""
    count = (min(end, len(samples)) - start) // FRAME
    frames = samples[start : start + count * FRAME].reshape(count, FRAME)
    emphasised = frames[:, 1:] - 0.9 * frames[:, :-1].astype(np.float32)
    level = 10 * np.log10(np.mean(np.square(emphasised), axis=1) + 1e-12)
    floor, peak = np.percentile(level, [5, 97])
    loud = level > max(peak - 32, min(floor + 9, peak - 12))
    if possible is not None:
        loud &= possible(samples[start:end])[:count]
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    runs: list[list[int]] = []
    for first, past in (edges[np.diff(edges)[:, 0] > 2] * FRAME).tolist():
        if runs and first - runs[-1][1] < MIN_PAUSE:
            runs[-1][1] = past
        else:
            runs.append([first, past])
    runs = [
        [first, past]
        for first, past in runs
        if past - first >= MIN_PHRASE and level[first // FRAME : past // FRAME].max() > peak - 15
    ]
    return [Phrase(start + a, start + b, float([a, b] == runs[-1])) for a, b in runs]


def buzzing_voice(seed: int, seconds: int = 12) -> Voice:
    """Syllables of a buzz with moving formants: a stand-in where there are no recordings."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(seconds * RATE) / RATE

    def wander(low: float, high: float, per_s: int) -> np.ndarray:
        knots = rng.uniform(low, high, seconds * per_s + 1)
        return np.interp(time_s * per_s, np.arange(len(knots)), knots).astype(np.float32)

    pitch = rng.uniform(100, 220) * wander(0.85, 1.15, 4)
    phase = (2 * np.pi * np.cumsum(pitch / RATE, dtype=np.float64) % (2 * np.pi)).astype(np.float32)
    formants = [wander(300, 800, 7), wander(1000, 2400, 7)]
    samples = np.zeros(len(time_s), np.float32)
    for harmonic in range(1, 17):
        strength = sum(1 / (1 + ((harmonic * pitch - centre) / 130) ** 2) for centre in formants)
        samples += strength * np.sin(harmonic * phase)
    samples *= 0.05 * wander(0.15, 1, 9) * (time_s % 1.5 < 1.25)
    starts = range(0, seconds * RATE - 1400 * MS, 1500 * MS)
    return Voice(f"buzz{seed}", samples, [Phrase(start, start + 1250 * MS) for start in starts])
