"""The last seconds before a pause, as a microphone or a telephone line would give them."""

import numpy as np

from floorcast.corpora.scenes.acoustics import change_speed, convolve, room_response
from floorcast.corpora.scenes.voices import MS, rms
from floorcast.voice.completeness import WINDOW
from floorcast.voice.train.scenes.channels import Sounds, background, transmit

SILENCE_MS = (40, 280)  # from the end of speech to the first cutoff that is in the pause


def render_ending(
    sounds: Sounds, speech: np.ndarray, end: int, rng: np.random.Generator, recorded: bool = False
) -> np.ndarray:
    """`speech` stops at the sample `end`. A `recorded` call has its own room, noise and line."""
    percent = int(rng.integers(88, 113) if recorded else rng.integers(80, 121))
    past = end + int(rng.uniform(*SILENCE_MS) * MS)
    needed = WINDOW * percent // 100 + 1
    part = np.pad(speech[max(0, past - needed) : past], (max(0, needed - past), 0))
    sound = change_speed(np.pad(part, (0, needed - len(part))).astype(np.float32), percent, WINDOW)
    if recorded and rng.random() < 0.5:
        return sound
    sound = sound / np.float32(rms(sound[np.abs(sound) >= 0.05 * np.abs(sound).max()]))
    if not recorded:
        sound = convolve(sound, room_response(rng, rng.uniform(0.15, 0.6), rng.uniform(5, 35)))
    sound = sound + background(sounds, WINDOW, rng) * 10 ** -rng.uniform(0.3, 1.5)
    return transmit(sound.astype(np.float32), rng.uniform(-40, -18), rng)
