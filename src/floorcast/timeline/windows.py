"""Entry and yield windows: the moments at which the floor is in question.

An entry window opens at the first silent row after others spoke alone, and its event is that the
wearer starts first. A yield window opens at the first row of overlap after the wearer spoke alone,
and its event is that the wearer stops first. Any other change competes.
"""

from dataclasses import dataclass

import numpy as np

from floorcast.timeline.rows import Labels

KINDS = ("entry", "yield")
MAX_ROWS = 10
EVENT, COMPETING, NONE, CENSORED = range(4)

_SILENCE, _WEARER, _OTHERS, _BOTH = range(4)
_STATES = {  # before the window, within it, and its event
    "entry": (_OTHERS, _SILENCE, _WEARER),
    "yield": (_WEARER, _BOTH, _OTHERS),
}


@dataclass(frozen=True)
class Windows:
    """One recording's windows of one kind, in time order. Arrays are [N]."""

    start: np.ndarray  # the opening row
    length: np.ndarray  # rows held, 1 to 10; a change comes at row start + length
    outcome: np.ndarray

    def __len__(self) -> int:
        return len(self.start)

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """[N, 10] rows, where a short window repeats its last, and which of them it holds."""
        age = np.arange(MAX_ROWS)
        length = self.length[:, None]
        return self.start[:, None] + np.minimum(age, length - 1), age < length


def find_windows(labels: Labels, kind: str) -> Windows:
    before, within, event = _STATES[kind]
    state = labels.wearer * _WEARER + labels.others * _OTHERS
    follows = np.zeros(len(labels) + 1, bool)  # a row's change from the one before was observed
    follows[1:-1] = (np.diff(labels.stretch) == 0) & ~labels.censored[1:] & ~labels.censored[:-1]
    start = np.flatnonzero((state[:-1] == before) & (state[1:] == within) & follows[1:-1]) + 1
    state = np.append(state, within)
    stops = np.flatnonzero(~follows | (state != within))
    stop = stops[np.searchsorted(stops, start, side="right")]
    outcome = np.select(
        [stop - start > MAX_ROWS, ~follows[stop], state[stop] == event],
        [NONE, CENSORED, EVENT],
        COMPETING,
    )
    return Windows(start, np.minimum(stop - start, MAX_ROWS), outcome)
