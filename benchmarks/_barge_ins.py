"""Which of the headset clips' backchannels and takeovers would stop an agent in the wearer's place.

In each clip ch1 has the floor, and ch0 starts at 3 s. An agent would not have stopped by itself, so
it counts as speaking throughout.
"""

from typing import Any

import numpy as np

import floorcast
from benchmarks._common import data
from benchmarks._pipecat_default import detect_speech
from floorcast.frontend.media_rows import load_sound
from floorcast.runtime.policy import Policy

ONSET_S, WITHIN_S = 3.0, 2.0  # later, some clips have a second backchannel
# Pipecat's VAD ignores sound as quiet as these headsets', so it is also tried at a call's level.
CALL_GAIN = 10


def count_barge_ins() -> dict[str, Any]:
    model = floorcast.load()
    stops: dict[str, dict[str, list[list[float]]]] = {}
    for path in sorted(data("recordings/headsets").glob("*.flac")):
        others, wearer = load_sound(path)
        decisions = Policy().decide(model.stream().push(others, wearer), speaking=True)
        found = {
            "floorcast": [d.time_s for d in decisions if d.action == "yield"],
            "pipecat": [speech.start_s for speech in detect_speech(others)],
            "pipecat_20_db_up": [speech.start_s for speech in detect_speech(others * CALL_GAIN)],
        }
        for system, times_s in found.items():
            clips = stops.setdefault(system, {"bc": [], "take": []})
            clips[path.stem.split("-")[1]].append([time_s - ONSET_S for time_s in times_s])
    return {system: _count(clips["bc"], clips["take"]) for system, clips in stops.items()}


def _count(backchannels: list[list[float]], takeovers: list[list[float]]) -> dict[str, Any]:
    """Each clip is the times of its stops, from the onset."""

    def delays_s(clips: list[list[float]]) -> list[float]:
        within = ([t for t in times if 0 < t <= WITHIN_S] for times in clips)
        return [times[0] for times in within if times]

    late_s = delays_s(takeovers)
    return {
        "backchannels": len(backchannels),
        "backchannels_stopping": len(delays_s(backchannels)),
        "takeovers": len(takeovers),
        "takeovers_stopping": len(late_s),
        "median_late_s": round(float(np.median(late_s)), 2) if late_s else None,
        "most_late_s": round(max(late_s), 2) if late_s else None,
        "clips_stopped_before_onset": sum(min(t, default=1) <= 0 for t in backchannels + takeovers),
    }
