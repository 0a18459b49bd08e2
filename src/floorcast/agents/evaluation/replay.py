"""What a policy would have done in a recorded call."""

import bisect
import copy
import math
from typing import Any, NamedTuple

import numpy as np

from floorcast.agents.evaluation.forecasting import ForecastCall
from floorcast.metrics.cut_offs import LONGEST_HOLD_S
from floorcast.metrics.turns import TICK_S, Pause
from floorcast.runtime.policy import Policy
from floorcast.runtime.states import State
from floorcast.timeline.forecast import Forecast, Peek
from floorcast.timeline.rows import ROW_S, TICKS

EARLY_S = 0.2  # an annotation may end speech this much later than the model hears it end
LATE_S = 0.3  # a stop so soon after an overlap's end was for it


class Outcomes(NamedTuple):
    """Seconds from the start of each pause and overlap; infinite where the policy did not act."""

    entries_s: np.ndarray
    yields_s: np.ndarray


class _BetweenRows(NamedTuple):
    """Stands in for a stream."""

    time_s: float
    powers: list[float]
    wearer_queued_s: float = 0

    def peek(self) -> Peek:
        return Peek(self.time_s, None, self.powers)


def replay(call: ForecastCall, policy: Policy) -> Outcomes:
    """Where the recorded agent answered before the policy would have, silence is played on."""
    rows, acts, late = call.rows, [], {}
    ends = [
        (at, p, _last_quiet_row(rows, p)) for at, p in enumerate(call.pauses) if p.outcome == "end"
    ]
    ends.reverse()
    for row in range(len(rows)):
        acts += _step(policy, rows, row)
        while ends and ends[-1][2] <= row:
            at, pause, _ = ends.pop()
            late[at] = _plays_on(policy, rows, row, pause)
    enters, yields = ([s for kind, s in acts if kind == own] for own in ("enter", "yield"))
    entries_s = [
        min(_first(enters, pause.start_s - EARLY_S, pause.next_s), late.get(at, math.inf))
        - pause.start_s
        for at, pause in enumerate(call.pauses)
    ]
    yields_s = [_first(yields, o.start_s, o.end_s + LATE_S) - o.start_s for o in call.overlaps]
    return Outcomes(np.maximum(entries_s, 0), np.array(yields_s))


def _step(policy: Policy, rows: Forecast, row: int) -> list[tuple[str, float]]:
    """A row's decision, and before it any that 20-ms chunks would have brought."""
    decisions = []
    if policy.state is State.WAITING:
        powers, began_s = rows.extras["others_power"][row].tolist(), rows.time_s[row] - ROW_S
        for tick in range(1, TICKS):
            between: Any = _BetweenRows(began_s + tick * TICK_S, powers[:tick])
            decisions += policy.decide_now(between)
    decisions += policy.decide(rows[row : row + 1])
    return [(each.action, each.time_s) for each in decisions if each.action != "hold"]


def _last_quiet_row(rows: Forecast, pause: Pause) -> int:
    """The last that has none of the recorded agent's answer, but at least the pause's first."""
    first, last = int(pause.start_s / ROW_S), int(pause.next_s / ROW_S + 1e-6) - 1
    heard = np.flatnonzero((rows.extras["ticks"][first + 1 : last + 1, :, 0] > 0.5).any(axis=1))
    return min(first + int(heard[0]) if len(heard) else max(first, last), len(rows) - 1)


def _plays_on(policy: Policy, rows: Forecast, row: int, pause: Pause) -> float:
    """When the policy would have entered, if it has not. The forecast is held where it was."""
    if policy.state is State.PREPARING:
        return float(rows.time_s[row])
    count = round(LONGEST_HOLD_S / ROW_S)
    silence = rows[np.full(count, row)]
    silence.time_s[:] += ROW_S * np.arange(1, count + 1)
    silence.extras["ticks"][:] = silence.extras["others_power"][:] = 0
    policy = copy.deepcopy(policy)
    acts = (act for at in range(count) for act in _step(policy, silence, at))
    return next((time_s for action, time_s in acts if action == "enter"), math.inf)


def _first(times_s: list[float], after_s: float, until_s: float) -> float:
    at = bisect.bisect(times_s, after_s)
    return times_s[at] if at < len(times_s) and times_s[at] <= until_s else math.inf


def pause_rows(call: ForecastCall, pause: Pause) -> slice:
    """Those whose cutoffs are in the pause, and at least one at a turn's end."""
    first, past = np.searchsorted(call.rows.time_s, [pause.start_s + 1e-6, pause.next_s])
    past = min(past, first + round(LONGEST_HOLD_S / ROW_S))
    return slice(first, max(past, first + (pause.outcome == "end")))


def pause_scores(call: ForecastCall) -> list[list[tuple[float, float]]]:
    """For `Scores`: `enter` through each pause."""
    assert call.rows.enter is not None
    return [
        list(zip(call.rows.time_s[own] - pause.start_s, call.rows.enter[own], strict=True))
        for pause, own in ((pause, pause_rows(call, pause)) for pause in call.pauses)
    ]
