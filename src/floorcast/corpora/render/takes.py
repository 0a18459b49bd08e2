"""A take is a few seconds of one face with its own sound: filmed, or else drawn."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floorcast.corpora.render.options import FPS, FRAME_SAMPLES
from floorcast.corpora.scenes.voices import buzzing_voice, find_phrases, load_mono, rms
from floorcast.formats.media import read_pictures

# Pictures show head and shoulders. Boxes are x1, y1, x2, y2 as shares of a picture.
ASPECT = 0.75
FACE_BOX = (0.2, 0.3, 0.8, 0.84)
HEAD_BOX = (0.13, 0.12, 0.87, 0.87)
LIP_MARGIN = 2  # frames around speech in which the lips may still be moving
MIN_QUIET = 3


@dataclass(frozen=True)
class Take:
    sound: np.ndarray  # [frames, 800], its speech with a root mean square of 1
    speech: range  # of frames
    quiet: list[range]
    pictures: Callable[[int], np.ndarray]  # from a height to [frames, height, width, 3]


def filmed_take(path: Path, start_s: float, end_s: float) -> Take | None:
    """None if it has too little speech or silence to use.

    The stated times can be off, so speech is what they and the loudness agree on, and quiet is
    what neither claims.
    """
    samples = load_mono(path)
    frames = len(samples) // FRAME_SAMPLES - 4  # the sound's last row is padding
    phrases = find_phrases(samples, 0, len(samples))
    if not phrases:
        return None
    starts = (round(start_s * FPS), phrases[0].start // FRAME_SAMPLES)
    ends = (round(end_s * FPS), -(-phrases[-1].end // FRAME_SAMPLES))
    speech = range(max(starts), min(*ends, frames))
    around = (range(1, min(starts) - LIP_MARGIN), range(max(ends) + LIP_MARGIN, frames))
    quiet = [part for part in around if len(part) >= MIN_QUIET]
    if len(speech) < FPS // 2 or not quiet:
        return None
    return _take(samples, frames, speech, quiet, functools.partial(_film, path, frames))


def drawn_take(seed: int) -> Take:
    voice = buzzing_voice(seed, seconds=2)
    lead, said = 10, voice.samples[: voice.phrases[0].end]
    samples = np.pad(said, lead * FRAME_SAMPLES)
    frames = len(samples) // FRAME_SAMPLES
    loudness = samples.reshape(frames, -1).std(axis=1)
    draw = functools.partial(_draw, seed, loudness / loudness.max())
    quiet = [range(lead), range(frames - lead, frames)]
    return _take(samples, frames, range(lead, frames - lead), quiet, draw)


def _take(
    samples: np.ndarray,
    frames: int,
    speech: range,
    quiet: list[range],
    pictures: Callable[[int], np.ndarray],
) -> Take:
    sound = samples[: frames * FRAME_SAMPLES].reshape(frames, FRAME_SAMPLES)
    return Take(sound / np.float32(rms(sound[speech])), speech, quiet, pictures)


def _film(path: Path, frames: int, height: int) -> np.ndarray:
    times_s, pictures = zip(*read_pictures(path), strict=True)
    nearest = np.abs(np.arange(frames)[:, None] / FPS - np.array(times_s)).argmin(axis=1)
    whole = round(height * pictures[0].size[0] / pictures[0].size[1])
    film = np.stack([pictures[index].rgb((whole, height)) for index in nearest])
    # Skin is redder than the blue and green backdrops, which is enough to centre the face.
    band = film[frames // 2, round(0.4 * height) : round(0.75 * height)].astype(int)
    skin = (band[..., 0] - band[..., 2] > 20).sum(axis=0) + 1e-6
    width = round(height * ASPECT)
    left = int(np.clip(np.average(np.arange(whole), weights=skin) - width / 2, 0, whole - width))
    return film[:, :, left : left + width]


def _draw(seed: int, opening: np.ndarray, height: int) -> np.ndarray:
    """A face that fidgets and blinks, and whose mouth opens with its loudness."""
    rng = np.random.default_rng(seed)
    frames, width = len(opening), round(height * ASPECT)
    fidget = rng.normal(0, 0.006, (2, frames, 1, 1)).astype(np.float32)
    x = np.linspace(0, 1, width, dtype=np.float32) + fidget[0]
    y = np.linspace(0, 1, height, dtype=np.float32)[:, None] + fidget[1]
    eyes = np.where(rng.random((frames, 1, 1)) < 0.05, 0.005, 0.025)
    mouth = 0.012 + 0.06 * opening[:, None, None]
    skin = rng.uniform(0.5, 1) * np.array([240, 190, 160])
    film = np.empty((frames, height, width, 3), np.uint8)
    film[:] = rng.integers(90, 200, 3)
    for centre_x, centre_y, radius_x, radius_y, colour in [
        (0.5, 1.05, 0.5, 0.22, rng.integers(20, 220, 3)),
        (0.5, 0.42, 0.36, 0.3, skin * 0.25),
        (0.5, 0.56, 0.3, 0.29, skin),
        (0.38, 0.48, 0.05, eyes, 20),
        (0.62, 0.48, 0.05, eyes, 20),
        (0.5, 0.6, 0.035, 0.035, skin * 0.8),
        (0.5, 0.72, 0.12, mouth, (70, 10, 20)),
    ]:
        film[((x - centre_x) / radius_x) ** 2 + ((y - centre_y) / radius_y) ** 2 < 1] = colour
    return film
