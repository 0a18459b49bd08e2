"""What a forecaster has to beat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from floorcast.metrics.curves import Curve
from floorcast.metrics.protocol import RECALLS, RULE_MEMORIES_ROWS
from floorcast.metrics.reference import Events
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, Labels, cutoffs_s
from floorcast.timeline.windows import COMPETING, EVENT, MAX_ROWS

BASELINES = ("timer", "random", "coin", "rule")
DEFAULT_RULE = "-wearer_unchanged_rows"  # for entry: how recently the wearer spoke


@dataclass(frozen=True)
class Persistence:
    """Class frequencies at each horizon, given who speaks now."""

    table: np.ndarray  # [wearer, others, 10, 3]

    @classmethod
    def fit(cls, views: Iterable[Labels]) -> "Persistence":
        counts = np.zeros((2, 2, HORIZONS, len(CLASSES)))
        for labels in views:
            classes, same_stretch = labels.future()
            now = labels.wearer[:, None], labels.others[:, None]
            cell = np.ravel_multi_index((*now, np.arange(HORIZONS), classes), counts.shape)
            counts += np.bincount(cell[same_stretch], minlength=counts.size).reshape(counts.shape)
        counts[counts.sum(axis=-1) == 0] = 1  # a state that never occurred
        return cls((counts / counts.sum(axis=-1, keepdims=True)).astype(np.float32))

    def forecast(self, wearer: np.ndarray, others: np.ndarray) -> Forecast:
        now = np.column_stack([wearer, others]).astype(np.int8)
        probs = self.table[now[:, 0], now[:, 1]]
        return Forecast(cutoffs_s(len(now)), now.astype(np.float32), probs)


def baseline_peaks(events: Events, rule: str) -> dict[str, np.ndarray]:
    """Each baseline's highest score in each window."""
    holds = events.windows.rows()[1]
    return {
        "timer": events.windows.length.astype(float),
        "random": (np.random.default_rng(0).random((len(holds), MAX_ROWS)) * holds).max(axis=1),
        "coin": np.zeros(len(holds)),  # one tie: its curve is a coin's expectation, the diagonal
        "rule": next(scores for name, scores in _rules(events) if name == rule),
    }


def tune_rule(events: Events) -> str:
    """The rule with the lowest false rates on these windows."""
    costs = {
        name: sum(window_curve(events, scores).false_rate_at(recall) for recall in RECALLS)
        for name, scores in _rules(events)
    }
    return DEFAULT_RULE if np.isnan(costs[DEFAULT_RULE]) else min(costs, key=costs.__getitem__)


def window_curve(events: Events, peaks: np.ndarray) -> Curve:
    """Event windows against competing ones."""
    decided = np.isin(events.windows.outcome, (EVENT, COMPETING))
    return Curve.of(events.windows.outcome[decided] == EVENT, peaks[decided])


def _rules(events: Events) -> Iterator[tuple[str, np.ndarray]]:
    """One cue from who spoke before the window opened, with either sign."""
    labels, opening = events.pool.labels, events.windows.start
    stretch_start = np.searchsorted(labels.stretch, labels.stretch[opening])
    for party, speaks in [("wearer", labels.wearer), ("others", labels.others)]:
        changes = np.append(0, np.flatnonzero(np.diff(speaks)) + 1)
        changed = changes[np.searchsorted(changes, opening) - 1]
        cues = {"unchanged_rows": opening - np.maximum(changed, stretch_start)}
        spoken = np.append(0, np.cumsum(speaks))
        for rows in RULE_MEMORIES_ROWS:
            since = np.maximum(opening - rows, stretch_start)
            cues[f"speech_in_{rows}_rows"] = spoken[opening] - spoken[since]
        for name, cue in cues.items():
            yield f"-{party}_{name}", -cue.astype(float)
            yield f"+{party}_{name}", cue.astype(float)
