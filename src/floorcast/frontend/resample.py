"""Causal resampling to whole rows at 16 kHz.

Stock resamplers centre their filter, so an output sample depends on later input. This one delays
the sound by half its filter instead: 1.5 ms at 8 kHz and 0.75 ms from 16 kHz up.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16_000
ROW_SAMPLES = 3_200
ZERO_CROSSINGS = 12
PERIODS_PER_S = 25  # every usual rate has a whole number of samples in such a period
BLOCK = 32  # outputs per matrix product: small enough that BLAS stays on the calling thread


@functools.lru_cache(maxsize=32)
def _filters(rate: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Samples of history needed, and each block's first input and [span, BLOCK] weights."""
    step = rate / RATE
    half = ZERO_CROSSINGS * max(1, step)
    history = int(np.ceil(2 * half))
    newest = history + step * np.arange(RATE // PERIODS_PER_S).reshape(-1, BLOCK)
    span = history + int(np.ceil(step * (BLOCK - 1))) + 1
    starts = np.floor(newest[:, -1]).astype(int) + 1 - span
    starts = np.maximum(starts, 0)
    lag = newest[:, None, :] - (starts[:, None] + np.arange(span))[:, :, None] - half
    window = np.i0(7 * np.sqrt(np.maximum(0, 1 - (lag / half) ** 2))) * (np.abs(lag) < half)
    weights = np.sinc(0.93 * lag / max(1, step)) * window
    return history, starts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


class RowResampler:
    """Takes sound in chunks of any length and gives each row as soon as its cutoff has passed."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.rows = 0
        self.samples = 0
        self._grid_rate = rate // PERIODS_PER_S * PERIODS_PER_S
        self._waiting: list[np.ndarray] = []
        self._history: np.ndarray | None = None

    @property
    def waiting(self) -> np.ndarray:
        """The first channel's samples since the last row, at their own rate."""
        return np.concatenate([np.empty(0, np.float32), *(part[0] for part in self._waiting)])

    def push(self, samples: np.ndarray) -> np.ndarray:
        """[channels, any] float32 in; [channels, 3200 * rows completed] out."""
        self.samples += samples.shape[1]
        rows = self.samples * 5 // self.rate - self.rows
        if not rows:
            if samples.size:
                self._waiting.append(samples.copy())
            return samples[:, :0]
        sound = np.concatenate([*self._waiting, samples], axis=1)
        first, past = (-(-row * self.rate // 5) for row in (self.rows, self.rows + rows))
        sound, rest = sound[:, : past - first], sound[:, past - first :]
        self._waiting = [rest.copy()] if rest.size else []
        if self._grid_rate != self.rate:  # an odd rate drops a few samples a second to fit
            per_row = self._grid_rate // 5
            grid = np.arange(self.rows * per_row, (self.rows + rows) * per_row)
            sound = sound[:, -(-grid * self.rate // self._grid_rate) - first]
        self.rows += rows
        return sound if self._grid_rate == RATE else self._filter(sound, rows)

    def _filter(self, sound: np.ndarray, rows: int) -> np.ndarray:
        history, starts, weights = _filters(self._grid_rate)
        if self._history is None:
            self._history = np.zeros((len(sound), history), np.float32)
        sound = np.concatenate([self._history, sound], axis=1)
        self._history = sound[:, -history:].copy()
        periods = np.arange(rows * 5).reshape(rows, 1, 5) * (self._grid_rate // PERIODS_PER_S)
        windows = sliding_window_view(sound, weights.shape[1], axis=1)
        blocks = windows[:, periods + starts[:, None]] @ weights  # [C, rows, blocks, 5, BLOCK]
        return blocks.swapaxes(2, 3).reshape(len(sound), -1)
