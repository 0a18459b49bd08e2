"""Who speaks at each tick, detected in the sound wherever it is not given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floorcast.frontend.logmel import OVERLAP, log_mel
from floorcast.runtime.graph import Arrays
from floorcast.runtime.stages._base import BaseStage, Batch, ModelFolder
from floorcast.timeline.rows import TICKS
from floorcast.voice.tones import ToneGate

FILE = "voice_activity.onnx"


class State(NamedTuple):
    network: Arrays
    overlap: np.ndarray  # the end of the sound so far
    tones: ToneGate


class Stage(BaseStage):
    order, needed_for, files = 20, "activity.", (FILE,)

    def __init__(self, model: ModelFolder, options: object = None) -> None:
        self._graph = model.graph(FILE)

    def new_state(self) -> State:
        return State(self._graph.new_state(), np.zeros((2, OVERLAP), np.float32), ToneGate(2))

    def step(self, batch: Batch, states: Sequence[State]) -> None:
        sounds = [rows.sound for rows in batch.rows if rows.sound is not None]
        if not sounds:
            return
        sound = np.concatenate(sounds)
        mel = log_mel(sound, np.concatenate([state.overlap for state in states]))
        mel = mel.reshape(len(states), 2, *mel.shape[1:]).swapaxes(1, 2)
        outputs = self._graph.step({"mel": mel}, [state.network for state in states])
        detected = batch.arrays["activity.ticks"] = outputs.pop("ticks")
        batch.arrays |= outputs  # `prosody`, if the file holds that network too
        for state, rows, own, ticks in zip(states, batch.rows, sounds, detected, strict=True):
            state.overlap[:] = own[:, -OVERLAP:]
            state.tones.apply(own, ticks)
            if rows.known is not None:
                np.copyto(ticks, rows.known, where=~np.isnan(rows.known))
        others = sound[1::2].reshape(*batch.shape, TICKS, -1)
        batch.extras["others_power"] = np.vecdot(others, others) / others.shape[-1]
