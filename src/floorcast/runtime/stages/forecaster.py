"""The ten horizons as `probs` and, if the network has them, the logits of its `events`."""

from collections.abc import Sequence

from floorcast.runtime.graph import Arrays
from floorcast.runtime.manifest import FORECASTER
from floorcast.runtime.stages._base import BaseStage, Batch, ModelFolder


class Stage(BaseStage):
    order, needed_for = 60, ""

    def __init__(self, model: ModelFolder, options: object = None) -> None:
        self._graph = model.graph(FORECASTER)

    def new_state(self) -> Arrays:
        return self._graph.new_state()

    def step(self, batch: Batch, states: Sequence[Arrays]) -> None:
        batch.arrays |= self._graph.step(batch.arrays, states)
