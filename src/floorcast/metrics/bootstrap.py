"""A paired cluster bootstrap: every model and seed is scored on the same resamples of units."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError

RESAMPLES = 1000
NORMAL_975 = 1.96
ROUNDING = 1e-12

Bounds = tuple[float, float]
PERCENT = (0, 100)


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


def interval(
    draws: np.ndarray, units: int, size: int = 0, bounds: Bounds | None = PERCENT
) -> tuple[float, float]:
    """95%, within `bounds`, and widened by Student's t where units are few. NaN if there is none.

    `size` is how many windows or pairs are behind the value, if that is known.
    """
    value, resamples = draws[0], draws[1:][np.isfinite(draws[1:])]
    if units < 2 or not np.isfinite(value) or len(resamples) < len(draws) / 2:
        return np.nan, np.nan
    student = np.polyval([3.0, 2.56, 2.82, 2.37, NORMAL_975], 1 / (units - 1))  # to 1.5%
    errors = np.sqrt(units / (units - 1)) * student  # standard errors on either side
    if bounds is None:  # a ratio, which is skewed and may have no variance
        low, high = value + errors / NORMAL_975 * (np.quantile(resamples, [0.025, 0.975]) - value)
        return (float(low), float(high)) if low < value < high else (np.nan, np.nan)
    least, span = bounds[0], bounds[1] - bounds[0]
    share, variance = np.clip((value - least) / span, 0, 1), resamples.var() / span**2
    # Resamples that all agree tell nothing, unless it is that something never happened.
    if variance < ROUNDING**2 and not (size and min(abs(value - [0, *bounds])) < ROUNDING * span):
        return np.nan, np.nan
    mean = (resamples.mean() - least) / span  # resamples may vary though the value is on a bound
    spread = errors**2 * variance / max(share * (1 - share), mean * (1 - mean), ROUNDING)
    if size and least == 0:  # a rate is never surer than if its windows were independent
        spread = max(spread, NORMAL_975**2 / size)
    low, high = _wilson(share, spread)
    if size:  # what was seen in none of `size` windows may still happen in this share of them
        unseen = _wilson(0, NORMAL_975**2 / size)[1]
        low, high = min(low, share * (1 - unseen)), max(high, share + unseen * (1 - share))
    return float(least + span * low), float(least + span * high)


def _wilson(share: float, spread: float) -> tuple[float, float]:
    """Wilson's score interval. `spread` is z squared over the effective sample size."""
    reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = (share + spread / 2 + np.array([-reach, reach])) / (1 + spread)
    return min(max(low, 0), share), max(min(high, 1), share)


class Figure(NamedTuple):
    """One model's score."""

    value: float
    size: int  # how many pairs, rows or windows are behind it
    draws: np.ndarray | None = None  # the value, then its resamples
    notes: tuple[str, ...] = ()

    def interval(self, units: int) -> tuple[float, float]:
        assert self.draws is not None
        return interval(self.draws, units, self.size)


Figures = dict[tuple[str, str], Figure]  # by metric and horizon, as metrics.csv writes them


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds. Its interval reflects the choice of recordings, not of seeds."""

    draws: np.ndarray  # [seeds, 1 + resamples]
    units: int
    pairing: str = ""  # tells which pairs were scored
    size: int = 0  # as a figure's; 0 if unknown
    bounds: Bounds | None = PERCENT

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
        return interval(self.draws.mean(axis=0), self.units, self.size, self.bounds)[0]

    @property
    def high(self) -> float:
        return interval(self.draws.mean(axis=0), self.units, self.size, self.bounds)[1]

    @property
    def sign(self) -> int:
        """0 unless the interval is clear of zero."""
        return (self.low > 0) - (self.high < 0)

    @property
    def seeds_agree(self) -> bool:
        return bool((self.per_seed * self.value > 0).all())

    def __sub__(self, other: "Estimate") -> "Estimate":
        mine, theirs = self.bounds, other.bounds
        bounds = mine and theirs and (mine[0] - theirs[1], mine[1] - theirs[0])
        return self._paired(operator.sub, other, bounds)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """The ratio of the means over seeds, so one seed's small divisor cannot sway it."""
        return self._paired(lambda mine, theirs: ratio(mine, theirs.mean(axis=0)), other, None)

    def _paired(
        self,
        combine: Callable[[np.ndarray, np.ndarray], np.ndarray],
        other: "Estimate",
        bounds: Bounds | None,
    ) -> "Estimate":
        if (self.pairing, self.draws.shape) != (other.pairing, other.draws.shape):
            raise FloorcastError("these results are not paired: their rows or seeds differ")
        draws, size = combine(self.draws, other.draws), min(self.size, other.size)
        return Estimate(draws, self.units, self.pairing, size, bounds)
