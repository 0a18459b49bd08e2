"""Cut-offs, delay and stops over many calls, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from floorcast.agents.evaluation.replay import Outcomes
from floorcast.metrics.cut_offs import LONGEST_HOLD_S, counted_holds, fires_within
from floorcast.metrics.turns import Overlap, Pause

Z = 1.96


@dataclass(frozen=True)
class Moments:
    """Every call's pauses and overlaps, end to end, and which call each is in."""

    pauses: list[Pause]
    overlaps: list[Overlap]
    pause_calls: np.ndarray
    overlap_calls: np.ndarray

    @classmethod
    def of(cls, calls: Sequence[Any]) -> "Moments":
        return cls(
            [pause for call in calls for pause in call.pauses],
            [overlap for call in calls for overlap in call.overlaps],
            np.repeat(np.arange(len(calls)), [len(call.pauses) for call in calls]),
            np.repeat(np.arange(len(calls)), [len(call.overlaps) for call in calls]),
        )

    @property
    def lengths_s(self) -> np.ndarray:
        return np.array([pause.length_s for pause in self.pauses])

    @property
    def ends(self) -> np.ndarray:
        return np.isposinf(self.lengths_s)

    @property
    def holds(self) -> np.ndarray:
        return counted_holds(self.lengths_s)

    def of_kind(self, outcome: str) -> np.ndarray:
        return np.array([overlap.outcome == outcome for overlap in self.overlaps], bool)

    def cut_offs(self, outcomes: Outcomes) -> np.ndarray:
        """For each hold."""
        return fires_within(outcomes.entries_s, self.lengths_s)[self.holds]

    def delays_s(self, outcomes: Outcomes) -> np.ndarray:
        """For each turn's end. One that is never answered counts as the longest hold."""
        return np.minimum(outcomes.entries_s[self.ends], LONGEST_HOLD_S)

    def figures(self, outcomes: Outcomes) -> dict[str, Any]:
        cut, delays_s = self.cut_offs(outcomes), self.delays_s(outcomes)
        figures = {
            "cut_offs": int(cut.sum()),
            **_percent("cut_off_percent", cut, self.pause_calls[self.holds]),
            **_mean("mean_delay_s", delays_s, self.pause_calls[self.ends]),
            "unanswered": int(np.isinf(outcomes.entries_s[self.ends]).sum()),
        }
        stopped = np.isfinite(outcomes.yields_s)
        for kind in ("backchannel", "takeover"):
            own = self.of_kind(kind)
            figures |= _percent(f"{kind}_stop_percent", stopped[own], self.overlap_calls[own])
        own = self.of_kind("takeover") & stopped
        return figures | _mean("mean_stop_delay_s", outcomes.yields_s[own], self.overlap_calls[own])


def joined(parts: Sequence[Outcomes]) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))


def effective_count(values: np.ndarray, calls: np.ndarray) -> float:
    """One call's moments are alike, so they count for less than as many independent ones."""
    deviations, count = values - values.mean(), len(np.unique(calls))
    if count < 2 or not deviations.any():
        return len(values)
    between = np.square(np.bincount(calls, deviations)).sum() * count / (count - 1)
    return len(values) / max(1, between / np.square(deviations).sum())


def _percent(name: str, flags: np.ndarray, calls: np.ndarray) -> dict[str, Any]:
    """With Wilson's interval."""
    if not len(flags):
        return _entry(name, None)
    share, spread = flags.mean(), Z**2 / effective_count(flags, calls)
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    bounds = (share + spread / 2 + np.array([-half, half])) / (1 + spread)
    return _entry(name, 100 * share, 100 * bounds)


def _mean(name: str, values: np.ndarray, calls: np.ndarray) -> dict[str, Any]:
    if len(values) < 2:
        return _entry(name, values[0] if len(values) else None)
    half = Z * values.std(ddof=1) / np.sqrt(effective_count(values, calls))
    return _entry(name, values.mean(), np.maximum(0, values.mean() + np.array([-half, half])))


def _entry(name: str, value: Any, bounds: np.ndarray | None = None) -> dict[str, Any]:
    return {
        name: None if value is None else round(float(value), 3),
        f"{name}_interval": None if bounds is None else np.abs(bounds).round(3).tolist(),
    }
