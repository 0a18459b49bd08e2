"""One recorded call through the model, with its pauses and overlaps."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floorcast.agents.evaluation.calls import RecordedCall
from floorcast.agents.evaluation.eot_bench import BenchTurn
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.formats.transcripts import find_recording, parse_rttm, pick_recording
from floorcast.frontend.activity import activity_ticks
from floorcast.metrics.turns import TICK_S, Overlap, Pause, Speech, find_overlaps, find_pauses
from floorcast.runtime.model import Model
from floorcast.runtime.policy import can_decide
from floorcast.timeline.forecast import Forecast

LEAST_SPEECH_S = 0.3
GREETING_S = 1.5  # a person who picks up says less than this
load_model = functools.lru_cache(maxsize=1)(Model)


@dataclass(frozen=True)
class ForecastCall:
    call: RecordedCall
    rows: Forecast
    pauses: list[Pause]
    overlaps: list[Overlap]
    seems_swapped: bool


def forecast_call(call: RecordedCall, model: Path | None) -> ForecastCall:
    stream = load_model(model).stream()
    rows = Forecast.join([stream.push(*block) for block in call.blocks()])
    if not len(rows):
        raise FloorcastError(f"{call.name} is shorter than one row")
    if not can_decide(rows):
        raise FloorcastError("this model gives no `enter` and `yield`, so no policy can use it")
    if isinstance(call, BenchTurn):
        return ForecastCall(call, rows, call.pauses(), [], False)
    heard = rows.extras["ticks"].reshape(-1, 2) > 0.5
    for side, seconds in zip(("agent", "caller"), heard.sum(axis=0) * TICK_S, strict=True):
        if seconds < LEAST_SPEECH_S:
            raise FloorcastError(f"{call.name}: the {side}'s side is silent")
    activity = _annotated(call.rttm, heard) if call.rttm else heard
    (answers_s, _), (opens_s, ends_s) = (Speech(side, 0.5).after(0) for side in heard.T)
    swapped = opens_s < answers_s and ends_s - opens_s > GREETING_S
    return ForecastCall(call, rows, find_pauses(activity), find_overlaps(activity), swapped)


def _annotated(path: Path, heard: np.ndarray) -> np.ndarray:
    """Each of the RTTM's speakers is on the side where they are heard, whatever their name."""
    recordings = parse_rttm(read_text(path), path)
    spans = pick_recording(recordings, find_recording(recordings, path.stem), path)
    rows, agents = len(heard) // 10, set()
    for speaker in {span.speaker for span in spans}:
        agent, caller = heard[activity_ticks(spans, {speaker}, rows)[..., 0].ravel()].sum(axis=0)
        agents |= {speaker} if agent > caller else set()
    activity = activity_ticks(spans, agents, rows).reshape(-1, 2)
    if ((activity & heard).sum(axis=0) < 0.6 * heard.sum(axis=0)).any():
        raise FloorcastError(f"{path} does not fit the sound: it misses much of one side's speech")
    return activity
