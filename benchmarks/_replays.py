"""The real calls replayed to an agent: how often it cuts the speaker off, and how late it answers.

Pauses are those of Pipecat's VAD. Where the other party spoke next, the recording is held, and
silence is played until the agent enters.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from benchmarks._bundled import CALL_SETS, model_without
from benchmarks._common import data
from benchmarks._pipecat_default import CHUNK, Speech, detect_speech
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE
from floorcast.runtime.policy import Policy
from floorcast.voice.peers import SmartTurn

VAD_LAG_S = 0.2
SMART_TURN_TIMEOUT_S = 3


class Stop(NamedTuple):
    speech: Speech
    complete: float  # Smart Turn's score
    pause_s: float | None  # infinite at a turn's end; None where the other party overlaps


def _stops(sound: np.ndarray, own: list[Speech], other: list[Speech]) -> list[Stop]:
    smart_turn, stops, began_s = SmartTurn(), [], None
    for speech in own:
        began_s = began_s or speech.start_s
        complete = smart_turn.complete(speech.turn(sound, began_s))
        resumes_s, answered_s = (
            min((s.start_s for s in side if s.stop_s > speech.stop_s), default=math.inf)
            for side in (own, other)
        )
        pause_s = resumes_s - speech.stop_s if resumes_s < answered_s else math.inf
        stops.append(Stop(speech, complete, pause_s if answered_s > speech.stop_s else None))
        if complete > 0.5 or pause_s > SMART_TURN_TIMEOUT_S:
            began_s = None
    return stops


@functools.cache
def _sides() -> list[tuple[str, np.ndarray, list[Stop]]]:
    sides = []
    for path in sorted(p for name in CALL_SETS for p in data(f"recordings/{name}").glob("*.flac")):
        sound = load_sound(path)
        first, second = map(detect_speech, sound)
        sides.append((path.stem, sound, _stops(sound[0], first, second)))
        sides.append((path.stem, sound[::-1], _stops(sound[1], second, first)))
    return sides


def _delays_s(
    call: str, sound: np.ndarray, stops: list[Stop], policy: Policy, smart_turn: bool | None
) -> list[float]:
    """From the end of speech to the entry, at each stop. With None, Pipecat's VAD has no say."""
    stream, played, delays_s = model_without(call).stream(), 0, []

    def push(chunk: np.ndarray) -> list[float]:
        decisions = []
        for start in range(0, chunk.shape[1], CHUNK):
            decisions += policy.decide(stream.push(*chunk[:, start : start + CHUNK]))
            decisions += policy.decide_now(stream)
        return [each.time_s for each in decisions if each.action == "enter"]

    def play_to(time_s: float) -> list[float]:
        nonlocal played
        chunk = sound[:, played : round(time_s * RATE)]
        played += chunk.shape[1]
        return push(chunk)

    for speech, complete, pause_s in stops:
        play_to(speech.start_s)
        if smart_turn is not None:
            policy.concede(math.inf)
        play_to(speech.stop_s - VAD_LAG_S)
        entries_s = play_to(speech.stop_s)
        ended_s = stream.time_s - VAD_LAG_S
        if smart_turn is not None:
            policy.concede(ended_s)
        if smart_turn:
            stream.push_turn_score(complete)
        if pause_s == math.inf:
            while not entries_s and stream.time_s < ended_s + SMART_TURN_TIMEOUT_S + VAD_LAG_S:
                entries_s = push(np.zeros((2, CHUNK)))
        elif pause_s:
            entries_s += play_to(speech.stop_s + pause_s - VAD_LAG_S)
        delays_s.append(min(entries_s, default=math.inf) - ended_s)
    return delays_s


def replay_calls(**settings: Any) -> dict[str, Any]:
    stops = [stop for *_, side in _sides() for stop in side]
    systems = {"pipecat": [VAD_LAG_S + SMART_TURN_TIMEOUT_S * (s.complete <= 0.5) for s in stops]}
    for name, smart_turn in {
        "floorcast": None,
        "in_pipecat": False,
        "with_smart_turn": True,
    }.items():
        systems[name] = [
            delay_s
            for side in _sides()
            for delay_s in _delays_s(*side, Policy(**settings), smart_turn)
        ]
    pauses_s = np.array([stop.pause_s for stop in stops], float)
    ends, within = np.isinf(pauses_s), np.isfinite(pauses_s)
    figures: dict[str, Any] = {"turn_ends": int(ends.sum()), "pauses": int(within.sum())}
    for name, values in systems.items():
        delays_s = np.minimum(values, SMART_TURN_TIMEOUT_S + VAD_LAG_S)
        figures[name] = {
            "cut_offs": int((np.array(values) <= pauses_s)[within].sum()),
            "median_entry_delay_s": round(float(np.median(delays_s[ends])), 2),
            "mean_entry_delay_s": round(float(np.mean(delays_s[ends])), 2),
        }
    return figures
