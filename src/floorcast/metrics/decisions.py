"""What the windows cannot see: starts that none covers, and entries made outside them."""

import numpy as np

from floorcast.metrics.bootstrap import Figure, ratio
from floorcast.metrics.protocol import START_WITHIN_ROWS
from floorcast.metrics.reference import Reference
from floorcast.timeline.rows import Labels
from floorcast.timeline.windows import COMPETING, EVENT, Windows, find_windows


def uncovered_starts(reference: Reference) -> Figure:
    """The percentage of the wearer's starts at which no entry window ends."""
    starts = _wearer_starts(reference.pool.labels)
    starts = starts[reference.valid[starts - 1]]
    windows = reference.events["entry"].windows
    ends = (windows.start + windows.length)[np.isin(windows.outcome, (EVENT, COMPETING))]
    return Figure(float(ratio(100 * (~np.isin(starts, ends)).sum(), len(starts))), len(starts))


def entries_over_speech(labels: Labels, entries: np.ndarray) -> int:
    """How many of a policy's entries, given as rows, talk over someone with no cause.

    Others speak at that row or the next, and the real wearer does not start within 2 s. An entry
    whose 2 s are cut by a gap or the end is not counted.
    """
    entries = entries[entries + START_WITHIN_ROWS < len(labels)]
    entries = entries[labels.stretch[entries + START_WITHIN_ROWS] == labels.stretch[entries]]
    starts = np.append(_wearer_starts(labels), np.inf)
    excused = starts[np.searchsorted(starts, entries)] - entries <= START_WITHIN_ROWS
    return int(((labels.others[entries] | labels.others[entries + 1]) & ~excused).sum())


def perceived_windows(reference: Reference, now: np.ndarray) -> Windows:
    """Entry windows as the model heard them, or the reference's where it does not say."""
    if np.isnan(now[reference.valid]).any():
        return reference.events["entry"].windows
    wearer, others = (now >= 0.5).T
    heard = Labels(wearer, others, reference.pool.labels.stretch, ~reference.valid)
    return find_windows(heard, "entry")


def firing_rows(windows: Windows, scores: np.ndarray, threshold: float) -> np.ndarray:
    """The plainest policy: act at the first row of each window that reaches the threshold."""
    reached = scores[windows.rows()[0]].astype(np.float64) >= threshold
    return (windows.start + reached.argmax(axis=1))[reached.any(axis=1)]


def _wearer_starts(labels: Labels) -> np.ndarray:
    seen = (np.diff(labels.stretch) == 0) & ~labels.censored[1:] & ~labels.censored[:-1]
    return np.flatnonzero(labels.wearer[1:] & ~labels.wearer[:-1] & seen) + 1
