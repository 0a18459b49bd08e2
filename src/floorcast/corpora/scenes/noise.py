"""What is not speech. Each function gives `length` samples with a root mean square near 1."""

from collections.abc import Sequence

import numpy as np

from floorcast.corpora.scenes.acoustics import change_speed, convolve, gain, tone_response
from floorcast.corpora.scenes.voices import MS, Voice, rms
from floorcast.frontend.resample import RATE


def hiss(length: int, rng: np.random.Generator) -> np.ndarray:
    """Steady noise of a random colour, most often a rumble."""
    loop = min(length, 4 * RATE)
    hertz = np.fft.rfftfreq(loop, 1 / RATE).astype(np.float32)
    spectrum = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
    spectrum *= (hertz + rng.uniform(30, 300)) ** rng.uniform(-1.2, 0.1)
    spectrum *= 10 ** np.interp(hertz, np.geomspace(50, 8000, 12), rng.normal(0, 0.2, 12))
    if rng.random() < 0.25:  # mains hum or a fan's whine
        base = rng.choice([50, 60, rng.uniform(80, 900)]) * loop / RATE
        spectrum[(base * np.arange(1, 8)).astype(int)] *= rng.uniform(1, 60, 7)
    sound = np.fft.irfft(spectrum, loop).astype(np.float32)
    return np.resize(sound / np.float32(rms(sound)), length)


def babble(
    voices: Sequence[Voice], length: int, rng: np.random.Generator, talkers: int = 8
) -> np.ndarray:
    sound = np.zeros(length, np.float32)
    for index in rng.integers(len(voices), size=talkers):
        sound += _looped(voices[index].samples, length, rng) * np.float32(voices[index].gain)
    return sound / np.float32(rms(sound))


def recorded(clips: Sequence[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    """Recorded noise or music: one clip throughout, or several with silence between them."""
    sound = np.zeros(length, np.float32)
    throughout, position = rng.random() < 0.5, 0
    while position < length:
        clip = clips[int(rng.integers(len(clips)))]
        size = length if throughout else min(length - position, int(rng.uniform(0.3, 5) * RATE))
        percent = int(rng.integers(65, 145)) if rng.random() < 0.6 else 100
        piece = change_speed(_looped(clip, size * percent // 100 + 2, rng), percent, size)
        sound[position : position + size] = piece / max(rms(piece), rms(clip[::16]))
        position += size + int(rng.exponential(2) * RATE)
    return sound


def bumps(length: int, rng: np.random.Generator) -> np.ndarray:
    """Clicks, knocks, breaths, rustles and beeps, as a close microphone picks them up."""
    sound = np.zeros(length + 2 * RATE, np.float32)
    for start in rng.integers(length, size=1 + rng.poisson(length / RATE * rng.uniform(0.1, 1))):
        piece = _bump(rng)
        sound[start : start + len(piece)] += piece * (gain(rng.normal(0, 6)) / rms(piece))
    return sound[:length]


def _bump(rng: np.random.Generator) -> np.ndarray:
    kind = rng.choice(["knock", "breath", "rustle", "ring", "beep"], p=[0.3, 0.3, 0.2, 0.13, 0.07])
    size = int(rng.uniform(15, 300) * MS if kind == "knock" else rng.uniform(150, 1500) * MS)
    phase = np.linspace(0, 1, size, dtype=np.float32)
    if kind in ("ring", "beep"):
        pitches = np.exp(rng.uniform(np.log(150), np.log(4000), (rng.integers(1, 4), 1)))
        tones = np.sin((2 * np.pi / RATE * pitches * np.arange(size)).astype(np.float32)).sum(0)
        return tones * np.exp(-6 * phase) if kind == "ring" else tones
    if kind == "knock":
        envelope = np.exp(-7 * phase)
    elif kind == "breath":
        envelope = np.abs(np.sin(np.pi * phase ** rng.uniform(0.4, 1.5))) ** 1.5
    else:
        crackle = rng.lognormal(0, 1, 2 + size // int(rng.uniform(5, 60) * MS))
        envelope = np.interp(phase, np.linspace(0, 1, len(crackle)), crackle)
    return convolve(rng.standard_normal(size, np.float32) * envelope, tone_response(rng, 9))


def _looped(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    start = int(rng.integers(len(samples)))
    rest = max(0, start + length - len(samples))
    parts = [samples[start : start + length], np.resize(samples[:rest], rest)]
    return np.concatenate(parts, dtype=np.float32)
