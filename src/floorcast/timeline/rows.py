"""The row grid.

A row is 0.2 s, and row t has the cutoff 0.2 (t + 1) s. Nothing computed for a row may depend on
anything after its cutoff. Times are whole milliseconds, so that no rounding moves a label.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ROW_MS = 200
ROW_S = ROW_MS / 1000
HORIZONS = 10
HORIZONS_S = tuple(round(ROW_S * (k + 1), 1) for k in range(HORIZONS))
CLASSES = ("background", "wearer", "others")
BACKGROUND, WEARER, OTHERS = range(3)
TICKS = 10  # finer instants within a row; the last one is the cutoff
TICK_MS = ROW_MS // TICKS
WORD_DELAY_MS = 300
LAGS = 10  # rows of each visible person's activity that a forecaster is given


class Span(NamedTuple):
    speaker: str
    start_ms: int
    end_ms: int


class Word(NamedTuple):
    speaker: str
    text: str
    start_ms: int
    end_ms: int

    @property
    def row(self) -> int:
        """The first row that knows this word."""
        return first_row_at(self.end_ms + WORD_DELAY_MS)


def first_row_at(time_ms: int) -> int:
    """The first row whose cutoff is at or after `time_ms`."""
    return max(0, -(-time_ms // ROW_MS) - 1)


def cutoffs_s(rows: int, first_row: int = 0) -> np.ndarray:
    return np.arange(first_row + 1, first_row + rows + 1) * ROW_MS / 1000


def covered(spans: Iterable[Span], count: int, step_ms: int = ROW_MS) -> np.ndarray:
    """For each of `count` instants `step_ms` apart, whether `start <= instant < end` for a span."""
    bounds = np.array([span[1:] for span in spans], dtype=np.int64).reshape(-1, 2)
    first, past = np.clip(-(-bounds // step_ms) - 1, 0, count).T
    changes = np.bincount(first, minlength=count + 1) - np.bincount(past, minlength=count + 1)
    return np.cumsum(changes[:count]) > 0


@dataclass(frozen=True)
class Labels:
    """Who spoke at each row of one recording, from one wearer's point of view. Arrays are [T]."""

    wearer: np.ndarray
    others: np.ndarray
    stretch: np.ndarray  # which run of rows without a recording gap each row is in
    censored: np.ndarray  # rows that events cannot trust; dense targets keep them
    overlap_known: bool = True  # one-hot targets hide others' speech under the wearer's
    given_classes: np.ndarray | None = None  # a corpus's own dense targets

    @classmethod
    def unbroken(cls, wearer: np.ndarray, others: np.ndarray) -> "Labels":
        wearer, others = np.asarray(wearer, bool), np.asarray(others, bool)
        return cls(wearer, others, np.zeros(len(wearer), np.int32), np.zeros(len(wearer), bool))

    def __len__(self) -> int:
        return len(self.wearer)

    def exchanged(self) -> "Labels":
        """From the other side's point of view."""
        return Labels(self.others, self.wearer, self.stretch, self.censored, self.overlap_known)

    @property
    def classes(self) -> np.ndarray:
        """The wearer wins an overlap."""
        if self.given_classes is not None:
            return self.given_classes
        return np.where(self.wearer, WEARER, np.where(self.others, OTHERS, BACKGROUND))

    def future(self) -> tuple[np.ndarray, np.ndarray]:
        """The class at each horizon, and whether that row is in the same stretch. Both [T, 10].

        Past the recording's end the class is the last row's, and is not in the same stretch.
        """
        ahead = np.arange(len(self))[:, None] + np.arange(1, HORIZONS + 1)
        within = np.minimum(ahead, len(self) - 1)
        same_stretch = (ahead == within) & (self.stretch[within] == self.stretch[:, None])
        return self.classes.astype(np.int8)[within], same_stretch
