"""A paired cluster bootstrap: every model and seed is scored on the same resamples of units."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError

RESAMPLES = 1000
NORMAL_975 = 1.96


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    """NaN where `whole` is zero."""
    return part / np.where(whole == 0, np.nan, whole)


class Bootstrap:
    """Its first draw is the sample itself, and the others are resamples."""

    def __init__(self, units: int, resamples: int = RESAMPLES) -> None:
        drawn = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), resamples)
        self.units, self.weights = units, np.vstack([np.ones(units), drawn])

    def counts(self, unit: np.ndarray, cell: np.ndarray, cells: int) -> np.ndarray:
        """[draws, cells]: how many items fall in each cell. `unit` and `cell` are [items]."""
        return self.weights @ self.unit_counts(unit, cell, cells)

    def unit_counts(self, unit: np.ndarray, cell: np.ndarray, cells: int) -> np.ndarray:
        return np.bincount(unit * cells + cell, minlength=self.units * cells).reshape(-1, cells)

    def share(self, unit: np.ndarray, hit: np.ndarray) -> np.ndarray:
        """[draws]: the share of items that are hits."""
        missed, hits = self.counts(unit, hit, 2).T
        return ratio(hits, missed + hits)


def interval(draws: np.ndarray, units: int) -> tuple[float, float]:
    """95% percentile interval, widened as Student's t widens it where units are few."""
    value, resamples = draws[0], draws[1:][np.isfinite(draws[1:])]
    if units < 2 or not np.isfinite(value) or len(resamples) < len(draws) / 2:
        return np.nan, np.nan
    student = np.polyval([3.0, 2.56, 2.82, 2.37, NORMAL_975], 1 / (units - 1))  # to 1.5%
    widening = np.sqrt(units / (units - 1)) * student / NORMAL_975
    low, high = value + widening * (np.quantile(resamples, [0.025, 0.975]) - value)
    return float(low), float(high)


class Figure(NamedTuple):
    """One model's score."""

    value: float
    size: int  # how many pairs, rows or windows are behind it
    draws: np.ndarray | None = None  # the value, then its resamples
    notes: tuple[str, ...] = ()


Figures = dict[tuple[str, str], Figure]  # by metric and horizon, as metrics.csv writes them


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds. Its interval reflects the choice of recordings, not of seeds."""

    draws: np.ndarray  # [seeds, 1 + resamples]
    units: int
    pairing: str = ""  # tells which pairs were scored

    @property
    def value(self) -> float:
        return float(self.per_seed.mean())

    @property
    def per_seed(self) -> np.ndarray:
        return self.draws[:, 0]

    @property
    def resamples(self) -> np.ndarray:
        return self.draws[:, 1:].mean(axis=0)

    @property
    def low(self) -> float:
        return interval(self.draws.mean(axis=0), self.units)[0]

    @property
    def high(self) -> float:
        return interval(self.draws.mean(axis=0), self.units)[1]

    @property
    def sign(self) -> int:
        """0 unless the interval is clear of zero."""
        return (self.low > 0) - (self.high < 0)

    @property
    def seeds_agree(self) -> bool:
        return bool((self.per_seed * self.value > 0).all())

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self._paired(operator.sub, other)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """The ratio of the means over seeds, so one seed's small divisor cannot sway it."""
        return self._paired(lambda mine, theirs: ratio(mine, theirs.mean(axis=0)), other)

    def _paired(
        self, combine: Callable[[np.ndarray, np.ndarray], np.ndarray], other: "Estimate"
    ) -> "Estimate":
        if (self.pairing, self.draws.shape) != (other.pairing, other.draws.shape):
            raise FloorcastError("these results are not paired: their rows or seeds differ")
        return Estimate(combine(self.draws, other.draws), self.units, self.pairing)
