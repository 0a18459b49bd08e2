"""Rows in, forecasts out: the one path that files, streams and batches of streams all take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from floorcast import registry
from floorcast.frontend.media_rows import KnownWord
from floorcast.runtime.graph import Graph
from floorcast.runtime.manifest import INDEX, read_manifest
from floorcast.runtime.stages._base import BaseStage, Batch, ModelFolder, Rows, sigmoid
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import cutoffs_s


@dataclass
class State:
    """All that one stream remembers."""

    stages: list[Any]
    first_row: int  # where it began on the stream's clock


class Engine:
    """The stages that a model's manifest lists."""

    def __init__(self, folder: Path, threads: int) -> None:
        self.manifest = read_manifest(folder)
        model = ModelFolder(folder, self.manifest, threads)
        self.stages: list[BaseStage] = []
        for name, table in self.manifest.stages.items():
            stage = registry.find("stages", name).Stage
            self.stages.append(
                stage(model, stage.Options.parse(table, f"{folder / INDEX}: {name}"))
            )
        self.stages.sort(key=lambda stage: stage.order)
        self.first_person = "activity" not in self.manifest.stages
        self.sees = any(stage.sees for stage in self.stages)
        self.needs_media = self.first_person or any(stage.needs_media for stage in self.stages)

    def new_state(self, first_row: int = 0) -> State:
        return State([stage.new_state() for stage in self.stages], first_row)

    def warm_up(self) -> None:
        for part in (part for stage in self.stages for part in vars(stage).values()):
            if isinstance(part, Graph):
                part.warm_up()

    def peek(self, state: State, words: Sequence[KnownWord], score: float | None) -> float | None:
        """`enter` between rows, if a stage can say."""
        for stage, own in zip(self.stages, state.stages, strict=True):
            if (logit := stage.peek(own, words, score)) is not None:
                return float(sigmoid(np.array(logit)))
        return None

    def advance(self, states: Sequence[State], rows: Sequence[Rows]) -> list[Forecast]:
        """Every stream has the same number of rows."""
        batch = Batch(rows)
        by_stage = zip(*[state.stages for state in states], strict=True)
        for stage, own in zip(self.stages, by_stage, strict=True):
            stage.step(batch, own)
        arrays = batch.arrays
        now = arrays["now"] if "now" in arrays else np.full((*batch.shape, 2), np.nan, np.float32)
        columns = [now, arrays["probs"]]
        if "events" in arrays:
            columns.extend(sigmoid(arrays["events"]).transpose(2, 0, 1))
        return [
            Forecast(  # type: ignore[misc]
                cutoffs_s(rows[index].count, state.first_row + rows[index].first),
                *[column[index] for column in columns],
                extras={name: array[index] for name, array in batch.extras.items()},
            )
            for index, state in enumerate(states)
        ]
