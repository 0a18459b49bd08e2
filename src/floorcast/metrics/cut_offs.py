"""False cut-offs against delay at the end of a turn, by the protocol of LiveKit's eot-bench.

A speaker's pause is a *hold* if they go on, and otherwise the end of their turn. A detector scores
each pause as it lasts. A policy fires when the score first reaches its threshold, but not before
its action delay, and at its timeout at the latest. Firing within a hold is a false cut-off, and the
time to firing at a turn's end is the delay. All times are from the start of the pause.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError

SHORTEST_HOLD_S, LONGEST_HOLD_S = 0.2, 5.0  # other holds are not counted
ACTION_DELAYS_S = np.arange(41) / 20
TIMEOUTS_S = np.arange(1, 101) / 20
THRESHOLDS = 101  # quantiles of the scores, so that a detector's scale does not matter
DELAY_BUDGETS_S, CUT_OFF_BUDGETS = (0.3, 0.6), (5, 10)
ROUNDING_S = 1e-6


class Scores(NamedTuple):
    """A detector's answers in each pause, in time order. Both are [pauses, answers], NaN-padded."""

    times_s: np.ndarray
    values: np.ndarray

    @classmethod
    def from_lists(cls, pauses: Sequence[Sequence[tuple[float, float]]]) -> "Scores":
        """From each pause's (time, score) pairs."""
        padded = np.full((len(pauses), max([1, *map(len, pauses)]), 2), np.nan)
        for row, answers in zip(padded, pauses, strict=True):
            row[: len(answers)] = np.reshape(answers, (-1, 2))
        return cls(padded[..., 0], padded[..., 1])

    def reach_s(self, threshold: float) -> np.ndarray:
        """[pauses]: when the score first reaches the threshold, or infinity."""
        return np.where(self.values >= threshold, self.times_s, np.inf).min(axis=1)


class Curve(NamedTuple):
    """The policies that no other beats in both figures, from the quickest to the most careful."""

    delay_s: np.ndarray  # the mean over turn ends
    cut_off_percent: np.ndarray  # of holds
    threshold: np.ndarray  # infinite where the timeout alone acts
    action_delay_s: np.ndarray
    timeout_s: np.ndarray

    def cut_offs_at(self, delay_s: float) -> float:
        """The fewest false cut-offs, in percent, within this mean delay. NaN if there is none."""
        within = self.cut_off_percent[self.delay_s <= delay_s + ROUNDING_S]
        return float(within[-1]) if len(within) else np.nan

    def delay_at(self, cut_off_percent: float) -> float:
        """The least mean delay within this share of false cut-offs."""
        within = self.delay_s[self.cut_off_percent <= cut_off_percent]
        return float(within[0]) if len(within) else np.nan

    def operating_points(self) -> dict[str, float]:
        """The four figures that eot-bench reports."""
        return {
            f"cut_off_percent_at_{budget}_s": self.cut_offs_at(budget) for budget in DELAY_BUDGETS_S
        } | {f"delay_s_at_{budget}_percent": self.delay_at(budget) for budget in CUT_OFF_BUDGETS}


def counted_holds(lengths_s: np.ndarray) -> np.ndarray:
    """Which pauses are holds that count. The length of a turn's end is infinite."""
    return (lengths_s >= SHORTEST_HOLD_S - ROUNDING_S) & (lengths_s <= LONGEST_HOLD_S + ROUNDING_S)


def fires_within(fired_s: np.ndarray, lengths_s: np.ndarray) -> np.ndarray:
    return fired_s < lengths_s - ROUNDING_S


def sweep(lengths_s: Sequence[float] | np.ndarray, scores: Scores | None = None) -> Curve:
    """Try every threshold, action delay and timeout. With no scores, this is a silence timer.

    `lengths_s` is how long each pause lasted until its speaker went on: infinite at a turn's end.
    The policies are chosen on the pauses that they are scored on, so few pauses flatter a detector.
    """
    lengths_s = np.asarray(lengths_s, float)
    ends, holds = np.isposinf(lengths_s), np.flatnonzero(counted_holds(lengths_s))
    if not ends.any() or not len(holds):
        raise FloorcastError("cut-offs and delay need at least one turn end and one hold")
    scores = scores or Scores.from_lists([[]] * len(lengths_s))
    if len(scores.values) != len(lengths_s):
        raise FloorcastError(f"{len(lengths_s)} pauses have {len(scores.values)} lists of scores")
    holds = holds[np.argsort(-lengths_s[holds])]
    outlast = fires_within(TIMEOUTS_S[:, None], lengths_s[holds]).sum(axis=1)
    peaks = np.fmax.reduce(scores.values[[*np.flatnonzero(ends), *holds]], axis=1)
    peaks, shares = peaks[~np.isnan(peaks)], np.linspace(0, 1, THRESHOLDS)
    thresholds = np.unique(np.quantile(peaks, shares, method="lower")) if len(peaks) else peaks
    points = []
    for threshold in [np.inf, *thresholds[::-1]]:
        reach_s = scores.reach_s(threshold)
        # With D <= T, min(max(r, D), T) = min(r, T) - min(r, D) + D.
        by_timeout, by_delay = (
            np.minimum(reach_s[ends], times_s[:, None]).mean(axis=1)
            for times_s in (TIMEOUTS_S, ACTION_DELAYS_S)
        )
        delay_s = by_timeout + (ACTION_DELAYS_S - by_delay)[:, None]
        fired_s = np.maximum(reach_s[holds], ACTION_DELAYS_S[:, None])
        spared = np.pad(~fires_within(fired_s, lengths_s[holds]), [(0, 0), (1, 0)]).cumsum(axis=1)
        cut_offs = len(holds) - spared[:, -1:] + spared[:, outlast]
        columns = delay_s, 100 * cut_offs / len(holds), threshold, ACTION_DELAYS_S[:, None]
        grid = np.stack(np.broadcast_arrays(*columns, TIMEOUTS_S), axis=-1)
        points.append(_unbeaten(grid[ACTION_DELAYS_S[:, None] <= TIMEOUTS_S]))
    return Curve(*_unbeaten(np.concatenate(points)).T)


def _unbeaten(points: np.ndarray) -> np.ndarray:
    points = points[np.lexsort((points[:, 1], points[:, 0].round(9)))]
    fewest = np.minimum.accumulate(points[:, 1])
    return points[np.diff(fewest, prepend=np.inf) < 0]
