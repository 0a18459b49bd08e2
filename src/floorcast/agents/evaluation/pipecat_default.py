"""What Pipecat's default would do at the same pauses and overlaps, by its published settings."""

import functools
import importlib.util

import numpy as np

from floorcast.agents.evaluation.forecasting import ForecastCall
from floorcast.agents.evaluation.replay import Outcomes
from floorcast.voice.peers import SmartTurn

VAD_S = 0.2  # of speech before it starts a turn, and of silence before it asks Smart Turn
TIMEOUT_S, LEAD_S, HEARD_S = 3, 0.5, 8
_smart_turn = functools.cache(SmartTurn)


def is_installed() -> bool:
    return importlib.util.find_spec("pipecat") is not None


def pipecat_default(call: ForecastCall) -> tuple[Outcomes, list[list[tuple[float, float]]]]:
    """Also Smart Turn's score in each pause. It hears the caller since the agent last answered."""
    passages, answered_s = [], 0.0
    for pause in call.pauses:
        asked_s = pause.start_s + VAD_S
        passages.append((max(answered_s - LEAD_S, asked_s - HEARD_S), asked_s))
        answered_s = answered_s if pause.outcome == "hold" else pause.next_s
    scores = [_smart_turn().complete(sound[0]) for sound in call.call.excerpts(passages)]
    entries_s = np.array([VAD_S + TIMEOUT_S * (score <= 0.5) for score in scores])
    yields_s = np.array([VAD_S if o.end_s - o.start_s >= VAD_S else np.inf for o in call.overlaps])
    return Outcomes(entries_s, yields_s), [[(VAD_S, score)] for score in scores]
