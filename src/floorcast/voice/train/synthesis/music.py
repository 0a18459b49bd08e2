"""Made-up music, for a detector to learn that it is not speech."""

import numpy as np

from floorcast.corpora.scenes.acoustics import convolve, room_response, tone_response
from floorcast.frontend.resample import RATE

SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10])


def compose(rng: np.random.Generator, seconds: int = 20) -> np.ndarray:
    """A few instruments in one key and tempo, and often drums."""
    sound = np.zeros((seconds + 4) * RATE, np.float32)
    beat, scale = int(rng.uniform(0.15, 0.4) * RATE), SCALES[rng.integers(len(SCALES))]
    key_hz = 55 * 2 ** rng.random()
    for octave in rng.choice(4, rng.integers(1, 5)):
        partials = np.arange(1, 13) ** -rng.uniform(0.5, 2.5) * rng.lognormal(0, 0.7, 12)
        attack_s, decay_s = rng.choice([0.005, 0.03, 0.15]), rng.choice([0.15, 0.6, 5])
        vibrato, level = rng.choice([0, 0, 0.004, 0.012]), rng.lognormal(0, 0.5)
        start, step = 0, 0
        while start < seconds * RATE:
            time_s = np.arange(beat * rng.choice([1, 1, 2, 4, 8]), dtype=np.float32) / RATE
            step = int(np.clip(step + rng.integers(-3, 4), 0, 2 * len(scale) - 1))
            hertz = key_hz * 2 ** (octave + step // len(scale) + scale[step % len(scale)] / 12)
            phase = 2 * np.pi * hertz * time_s + hertz * vibrato / 5.5 * np.sin(34.5 * time_s)
            heard = partials[: int(0.45 * RATE / hertz)]
            note = heard @ np.sin(np.arange(1, len(heard) + 1, dtype="f4")[:, None] * phase)
            envelope = np.minimum(time_s / attack_s, (time_s[-1] - time_s) / 0.02).clip(0, 1)
            if rng.random() < 0.85:
                sound[start:][: len(note)] += level * note * envelope * np.exp(-time_s / decay_s)
            start += len(note)
    for _ in range(rng.integers(4)):
        decay = np.exp(-np.arange(beat) / (rng.uniform(0.01, 0.1) * RATE))
        hit = convolve(rng.standard_normal(beat) * decay, tone_response(rng, 12))
        for at in np.flatnonzero(np.resize(rng.random(8) < 0.4, seconds * RATE // beat)):
            sound[at * beat :][:beat] += hit / np.abs(hit).max()
    sound = convolve(sound[: seconds * RATE], room_response(rng, rng.uniform(0.2, 0.75), 6))
    return 0.5 * sound / np.abs(sound).max()
