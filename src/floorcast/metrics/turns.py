"""The pauses and overlaps of a recorded call, and what each side did next.

The wearer is the recorded agent, and others are its caller. Nobody has to label anything: a pause
is a hold if the caller goes on, and the end of a turn if the agent speaks next.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from floorcast.metrics.cut_offs import LONGEST_HOLD_S, SHORTEST_HOLD_S
from floorcast.timeline.rows import TICK_MS

TICK_S = TICK_MS / 1000
SHORTEST_SPEECH_S = 0.15  # anything shorter is a click or a breath
COLLISION_S = 1.0  # a caller who goes on so soon after the agent began had not finished
BREATH_S = 0.5  # speech after a shorter gap belongs to the same utterance
LONGEST_BACKCHANNEL_S = 1.0


class Pause(NamedTuple):
    """The caller stops speaking.

    It is `censored` if the agent cut them off, which hides how long they would have paused.
    """

    outcome: Literal["hold", "end", "censored"]
    start_s: float
    next_s: float  # when the caller went on after a hold; otherwise when the agent began

    @property
    def length_s(self) -> float:
        """Until the caller went on: for ever after a turn's end, and unknown if censored."""
        return {"hold": self.next_s - self.start_s, "end": math.inf}.get(self.outcome, math.nan)


class Overlap(NamedTuple):
    """The caller starts while the agent speaks."""

    outcome: Literal["backchannel", "takeover"]
    start_s: float
    end_s: float


class Speech:
    """One side's stretches of speech, in seconds."""

    def __init__(self, active: np.ndarray, shortest_gap_s: float = SHORTEST_HOLD_S) -> None:
        edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
        spans = _joined(edges, SHORTEST_HOLD_S)
        spans = spans[(spans[:, 1] - spans[:, 0]) * TICK_S >= SHORTEST_SPEECH_S]
        self.starts_s, self.ends_s = _joined(spans, shortest_gap_s).T * TICK_MS / 1000

    def __iter__(self) -> zip:
        return zip(self.starts_s.tolist(), self.ends_s.tolist(), strict=True)

    def after(self, time_s: float) -> tuple[float, float]:
        """The stretch that goes on at this time, or else the next. Infinite if there is none."""
        at = np.searchsorted(self.ends_s, time_s, side="right")
        if at == len(self.ends_s):
            return math.inf, math.inf
        return float(self.starts_s[at]), float(self.ends_s[at])


def _joined(spans: np.ndarray, shortest_gap_s: float) -> np.ndarray:
    apart = spans[1:, 0] - spans[:-1, 1] >= round(shortest_gap_s / TICK_S)
    between = np.column_stack([spans[:-1, 1], spans[1:, 0]])[apart].ravel()
    return np.concatenate([spans[:1, 0], between, spans[-1:, 1]]).reshape(-1, 2)


def find_pauses(activity: np.ndarray) -> list[Pause]:
    """`activity` is [ticks, 2]: whether the agent and the caller speak in each 20 ms."""
    agent, caller = Speech(activity[:, 0]), Speech(activity[:, 1])
    pauses = []
    for began_s, stopped_s in caller:
        resumes_s, answers_s = caller.after(stopped_s)[0], agent.after(stopped_s)[0]
        if answers_s <= began_s:  # it was said within the agent's turn
            continue
        if resumes_s <= answers_s:
            if resumes_s - stopped_s <= LONGEST_HOLD_S:
                pauses.append(Pause("hold", stopped_s, resumes_s))
        elif answers_s < stopped_s or resumes_s - answers_s < COLLISION_S:
            pauses.append(Pause("censored", stopped_s, answers_s))
        else:
            pauses.append(Pause("end", stopped_s, answers_s))
    return pauses


def find_overlaps(activity: np.ndarray) -> list[Overlap]:
    """A short utterance that the agent did not talk through may be an answer, and is left out."""
    agent, caller = Speech(activity[:, 0], BREATH_S), Speech(activity[:, 1], BREATH_S)
    overlaps = []
    for start_s, end_s in caller:
        agent_began_s, agent_ended_s = agent.after(start_s)
        if agent_began_s > start_s - BREATH_S:
            continue
        if end_s - start_s > LONGEST_BACKCHANNEL_S:
            overlaps.append(Overlap("takeover", start_s, end_s))
        elif agent_ended_s > end_s + BREATH_S:
            overlaps.append(Overlap("backchannel", start_s, end_s))
    return overlaps
