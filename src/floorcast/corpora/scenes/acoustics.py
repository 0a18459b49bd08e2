"""Rooms, microphones and levels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from floorcast.frontend.resample import RATE


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def room_response(rng: np.random.Generator, rt60_s: float, direct_db: float) -> np.ndarray:
    """An impulse and a decaying tail that is `direct_db` weaker, with a total energy of 1."""
    time_s = np.arange(int(min(rt60_s, 0.75) * RATE), dtype=np.float32) / RATE
    density = np.minimum(1, 0.01 + (time_s / 0.06) ** 2)  # single reflections come first
    tail = rng.standard_normal(len(time_s), np.float32) * (rng.random(len(time_s)) < density)
    tail *= 10 ** (-3 * time_s / rt60_s) / np.sqrt(density) * (time_s > 0.002)
    response = tail * (gain(-direct_db) / np.linalg.norm(tail))
    response[0] = 1
    return (response / np.linalg.norm(response)).astype(np.float32)


def tone_response(
    rng: np.random.Generator, ripple_db: float, band: tuple[float, float] = (0, RATE)
) -> np.ndarray:
    """A short causal filter with random peaks and tilt, that passes only `band` hertz."""
    size = 512
    hertz = np.fft.rfftfreq(size, 1 / RATE) + 1
    knots = np.geomspace(60, 8000, 9)
    curve = rng.normal(0, ripple_db, 9) + rng.normal(0, ripple_db) * np.linspace(-1.5, 1.5, 9)
    decibels = np.interp(np.log(hertz), np.log(knots), curve - curve[2:6].max())
    decibels -= 10 * np.log10((1 + (band[0] / hertz) ** 6) * (1 + (hertz / band[1]) ** 80))
    cepstrum = np.fft.irfft(np.maximum(decibels, -100) * np.log(10) / 20)
    cepstrum[1 : size // 2] *= 2  # minimum phase, so that sound is not delayed against its labels
    cepstrum[size // 2 + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum))).astype(np.float32)


def convolve(sound: np.ndarray, *responses: np.ndarray) -> np.ndarray:
    """`sound` through each response in turn, cut to its own length. Leading axes broadcast."""
    length = sound.shape[-1]
    taps = sum(response.shape[-1] for response in responses)
    size = 1 << (3 * taps).bit_length()
    step = size - taps
    blocks = -(-length // step)
    padded = np.zeros((*sound.shape[:-1], blocks * step), np.float32)
    padded[..., :length] = sound
    pieces: np.ndarray = np.zeros((*sound.shape[:-1], blocks, size), np.float32)
    pieces[..., :step] = padded.reshape(*sound.shape[:-1], blocks, step)
    spectra = np.fft.rfft(pieces, norm="forward")  # this norm keeps to float32
    for response in responses:
        spectra = spectra * np.fft.rfft(response, size).astype(np.complex64)[..., None, :]
    pieces = np.fft.irfft(spectra * np.float32(size), size)
    pieces[..., 1:, :taps] += pieces[..., :-1, step:]
    return pieces[..., :step].reshape(*pieces.shape[:-2], -1)[..., :length]


def delay(sound: np.ndarray, samples: int) -> np.ndarray:
    return np.concatenate([np.zeros(samples, np.float32), sound])[: len(sound)]


def change_speed(sound: np.ndarray, percent: int, length: int) -> np.ndarray:
    """`length` samples of `sound` played at `percent` of its speed, which moves its pitch too."""
    if percent == 100:
        return sound[:length]
    needed = -(-length // 100) * percent + 1
    padded = np.pad(sound[:needed], (0, max(0, needed - len(sound))))
    distance = np.arange(percent + 1)[:, None] - np.arange(100) * percent / 100
    weights = np.maximum(0, 1 - np.abs(distance)).astype(np.float32)
    return (sliding_window_view(padded, percent + 1)[::percent].copy() @ weights).ravel()[:length]


def stretch(sound: np.ndarray, factor: float) -> np.ndarray:
    """`sound` made longer at the same pitch, by overlapping pieces where they fit best (WSOLA)."""
    size, hop, reach = 512, 256, 130
    taper = np.hanning(size + 1)[:-1].astype(np.float32)
    length, padded = int(len(sound) * factor), np.pad(sound, (0, 2 * size + 2 * reach))
    result = np.zeros(length + size, np.float32)
    result[:hop], source = padded[:hop] * (1 - taper[:hop]), 0
    for target in range(0, length, hop):
        if target:
            first = max(0, int(target / factor) - reach)
            follows = padded[source + hop :][:size]
            source = first + int(np.correlate(padded[first:][: 2 * reach + size], follows).argmax())
        result[target : target + size] += padded[source : source + size] * taper
    return result[:length]
