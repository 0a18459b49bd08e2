"""Who speaks at each tick, as given or as an earlier stage detected it, and who has lately."""

from collections.abc import Sequence

import numpy as np

from floorcast.frontend.memory import new_memory, remember
from floorcast.runtime.stages._base import BaseStage, Batch


class Stage(BaseStage):
    order, needed_for = 30, "activity."

    def new_state(self) -> np.ndarray:
        return new_memory()[0]

    def step(self, batch: Batch, states: Sequence[np.ndarray]) -> None:
        if "activity.ticks" not in batch.arrays:
            batch.arrays["activity.ticks"] = np.array([rows.known for rows in batch.rows])
        ticks = batch.extras["ticks"] = np.asarray(batch.arrays["activity.ticks"], np.float32)
        averages, memory = remember(ticks, np.array(states))
        batch.arrays |= averages
        batch.arrays["now"] = ticks[:, :, -1].copy()
        for state, after in zip(states, memory, strict=True):
            state[:] = after
