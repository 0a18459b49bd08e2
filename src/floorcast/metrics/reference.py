"""What forecasts are scored against: many views' labels, laid end to end."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.metrics.protocol import BLOCK_ROWS, LEAST_RECORDINGS, MARK_REACH_ROWS
from floorcast.timeline.rows import HORIZONS, ROW_S, Labels
from floorcast.timeline.windows import CENSORED, KINDS, Windows, find_windows

TIMELINES = ("full", "causal_valid")


def check_timeline(timeline: str) -> str:
    if timeline not in TIMELINES:
        raise FloorcastError(f"the timeline is {timeline!r}, not one of {', '.join(TIMELINES)}")
    return timeline


class Pool:
    """Views as one run of rows, with a gap between each and the next.

    `recordings` names each view's recording, since all views of one are resampled together.
    """

    def __init__(self, views: Sequence[Labels], recordings: Sequence[str] | None = None) -> None:
        lengths = np.array([len(view) for view in views])
        self.first_rows = np.cumsum(lengths) - lengths
        wearer, others, stretch, censored = (
            np.concatenate([getattr(view, name) for view in views])
            for name in ("wearer", "others", "stretch", "censored")
        )
        row = np.arange(len(wearer)) - np.repeat(self.first_rows, lengths)
        stretch = np.cumsum((row == 0) | (np.diff(stretch, prepend=0) != 0), dtype=np.int32)
        known = all(view.overlap_known for view in views)
        self.labels = Labels(wearer, others, stretch, censored, known)
        self.sources = row < np.repeat(lengths - HORIZONS, lengths)

        names = np.arange(len(views)) if recordings is None else np.array(recordings)
        _, first_view, recording = np.unique(names, return_index=True, return_inverse=True)
        self.unit_kind = "recordings" if len(first_view) >= LEAST_RECORDINGS else "blocks"
        blocks = np.ones(len(first_view), int)
        if self.unit_kind == "blocks":  # a recording's last block takes a short remainder
            blocks = np.maximum(1, (lengths[first_view] + BLOCK_ROWS // 2) // BLOCK_ROWS)
        recording = np.repeat(recording, lengths)
        block = np.minimum(row // BLOCK_ROWS, blocks[recording] - 1)
        self.unit, self.units = (np.cumsum(blocks) - blocks)[recording] + block, int(blocks.sum())

    def locate(self, row: int) -> tuple[int, int]:
        """The view that a pooled row is in, and its row there."""
        view = int(np.searchsorted(self.first_rows, row, side="right")) - 1
        return view, int(row - self.first_rows[view])


@dataclass(frozen=True)
class Events:
    """A pool's windows of one kind."""

    kind: str
    windows: Windows
    pool: Pool
    hours: float  # of the rows that were scored

    @property
    def unit(self) -> np.ndarray:
        return self.pool.unit[self.windows.start]

    def held(self, scores: np.ndarray) -> np.ndarray:
        """[N, 10]: each window's part of the rows' scores. A short window repeats its last."""
        return scores[self.windows.rows()[0]].astype(np.float64)

    def marked_at(self, rows: np.ndarray) -> "Events":
        """Only the windows that annotations at these rows mark."""
        marked = window_marked(self.windows, rows)
        kept = np.unique(marked[marked >= 0])
        windows = Windows(*(array[kept] for array in vars(self.windows).values()))
        return Events(self.kind, windows, self.pool, self.hours)


def window_marked(windows: Windows, rows: np.ndarray) -> np.ndarray:
    """For each row, the window that is open there or is the next to open soon; else -1."""
    index = np.searchsorted(windows.start + windows.length, rows, side="right")
    opens = np.append(windows.start, np.inf)[index]
    return np.where(opens - rows <= MARK_REACH_ROWS, index, -1)


class Reference:
    """A pool on one timeline. `usable` is [T] rows or [T, 10] pairs; by default, all."""

    def __init__(self, pool: Pool, timeline: str, usable: np.ndarray | None = None) -> None:
        self.pool, self.timeline = pool, check_timeline(timeline)
        usable = np.ones(len(pool.labels), bool) if usable is None else usable
        usable = usable[:, None] if usable.ndim == 1 else usable
        self.valid = np.asarray(usable.any(axis=1))
        self.pairs = np.broadcast_to(usable.T & pool.sources, (HORIZONS, len(usable))).copy()
        if timeline == "causal_valid":
            for k, pairs in enumerate(self.pairs):
                pairs &= pool.labels.stretch == np.roll(pool.labels.stretch, -1 - k)

    def same_as(self, other: "Reference") -> bool:
        return np.array_equal(self.pairs, other.pairs) and np.array_equal(self.valid, other.valid)

    @functools.cached_property
    def events(self) -> dict[str, Events]:
        """A window must open on a valid row, and is censored at the first that is not."""
        hours, found = self.valid.sum() * ROW_S / 3600, {}
        for kind in KINDS if self.pool.labels.overlap_known else ("entry",):
            windows = find_windows(self.pool.labels, kind)
            rows, holds = windows.rows()
            length = (np.cumprod(self.valid[rows], axis=1) * holds).sum(axis=1)
            outcome = np.where(length < windows.length, CENSORED, windows.outcome)
            opened = length > 0
            windows = Windows(windows.start[opened], length[opened], outcome[opened])
            found[kind] = Events(kind, windows, self.pool, hours)
        return found
