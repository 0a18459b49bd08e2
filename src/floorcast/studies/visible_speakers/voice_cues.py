"""What the visible-speaker estimator hears: how loudness moves, and where sound comes from."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from floorcast.frontend.logmel import OVERLAP, log_mel
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.timeline.rows import TICKS

BANDS = 8  # too few to tell voices apart
FRAME, FRAMES = 400, 3  # that overlap by half, in the 50 ms before a picture
LAGS = np.arange(-10, 11)  # samples: sound crosses a head in about ten

_HERTZ = np.fft.rfftfreq(FRAME, 1 / RATE)
_TO_LAGS = np.exp(2j * np.pi * np.outer(_HERTZ, LAGS) / RATE).astype(np.complex64)
_TO_LAGS *= (_HERTZ >= 200)[:, None] / np.sqrt(len(_HERTZ) * FRAMES)
_TAPER = np.hanning(FRAME).astype(np.float32)
# How much of each 20-ms tick lies in the 50 ms before each picture.
_TO_PICTURES = np.eye(TICKS, dtype=np.float32).repeat(PICTURES_PER_ROW, axis=0)
_TO_PICTURES = _TO_PICTURES.reshape(PICTURES_PER_ROW, TICKS, TICKS).mean(axis=1)


def loudness(sound: np.ndarray, state: dict[str, Any]) -> np.ndarray:
    """[channels, samples] to the mix's log10 power before each picture, [rows, 4, 8]."""
    mono = sound.mean(axis=0, keepdims=True)
    power = 10 ** log_mel(mono, state.get("before"))[0]
    state["before"] = mono[:, -OVERLAP:].copy()
    bands = power.reshape(len(power), TICKS, BANDS, -1).mean(axis=-1)
    return np.log10(_TO_PICTURES @ bands).astype(np.float16)


def direction_width(channels: int) -> int:
    return channels * (channels - 1) // 2 * len(LAGS)


def direction(sound: np.ndarray) -> np.ndarray:
    """[channels, samples] to [rows, 4, pairs * lags]: GCC-PHAT before each picture.

    It needs no geometry; a model learns which delays go with which place in the picture.
    """
    rows = sound.shape[1] // ROW_SAMPLES
    pieces = sound.reshape(len(sound), rows, PICTURES_PER_ROW, -1)
    spectra = np.fft.rfft(sliding_window_view(pieces, FRAME, -1)[..., :: FRAME // 2, :] * _TAPER)
    phases = spectra / (np.abs(spectra) + 1e-9)
    first, second = np.triu_indices(len(sound), 1)
    cross = (phases[first] * phases[second].conj()).sum(axis=-2)
    by_lag = np.moveaxis((cross @ _TO_LAGS).real, 0, 2)
    return by_lag.reshape(rows, PICTURES_PER_ROW, -1).astype(np.float16)
