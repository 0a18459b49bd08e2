"""Causal log-mel: one frame for each 20-ms tick, from the 32 ms that end at it."""

import numpy as np

from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.timeline.rows import TICKS

BANDS = 64
WINDOW = 512
HOP = ROW_SAMPLES // TICKS
OVERLAP = WINDOW - HOP
POWER_FLOOR = 1e-9  # a little above the noise of 16-bit samples
SILENCE = float(np.log10(POWER_FLOOR))


def _mel_filters() -> np.ndarray:
    """[bins, BANDS] triangles from 60 Hz up; the low ones are narrow enough to resolve pitch."""
    edges = np.geomspace(700 + 60, 700 + 7600, BANDS + 2) - 700
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    filters = np.stack([np.interp(hertz, edges[b : b + 3], [0, 1, 0]) for b in range(BANDS)], 1)
    return (filters / filters.sum(axis=0)).astype(np.float32)


_FILTERS = _mel_filters() * WINDOW**2  # undoes the transform's norm
_TAPER = np.hanning(WINDOW + 2)[1:-1]
_TAPER = (_TAPER / np.linalg.norm(_TAPER)).astype(np.float32)


def log_mel(sound: np.ndarray, before: np.ndarray | None = None) -> np.ndarray:
    """[channels, 3200 * rows] at 16 kHz to [channels, rows, 10, 64] log10 power.

    `before` is the last OVERLAP samples of what came earlier; silence if there was nothing.
    """
    if before is None:
        before = np.zeros((len(sound), OVERLAP), np.float32)
    padded = np.ascontiguousarray(np.concatenate([before, sound], axis=1), dtype=np.float32)
    shape = (len(sound), sound.shape[1] // ROW_SAMPLES, TICKS, WINDOW)
    strides = (padded.strides[0], 4 * ROW_SAMPLES, 4 * HOP, 4)
    frames = np.ndarray(shape, np.float32, padded, strides=strides)
    spectrum = np.fft.rfft(frames * _TAPER, norm="forward")  # this norm keeps to float32
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    return np.log10(power @ _FILTERS + POWER_FLOOR)
