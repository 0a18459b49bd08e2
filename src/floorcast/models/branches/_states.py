"""What a branch on a large model's states reads: those states, or a control in their place.

The feature has `states`, [T, layers, width], `phase`, [T] from 1 to 10, and `valid`.
"""

import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from floorcast.models.branches._base import BranchOptions
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays

PHASES = 10


class StatesOptions(BranchOptions):
    feature: str = "omni"
    fusion: Literal["mean", "concat-mlp"] = "mean"
    # "base" is the parameter-matched control, and "mismatched" takes states from another time.
    given: Literal["states", "base", "mismatched"] = "states"
    phase: bool = True
    hidden: PositiveInt = 256
    width: PositiveInt = 256
    dropout: float = Field(default=0, ge=0, lt=1)

    @property
    def states_input(self) -> str:
        return f"{self.feature}.states"

    @property
    def phase_input(self) -> str:
        return f"{self.feature}.phase"

    @property
    def inputs(self) -> list[str]:
        own = [self.states_input, self.phase_input]
        return own + (["base.layer1"] if self.given == "base" else [])

    @property
    def deployable(self) -> bool:
        return self.given == "states"

    def read(self, source: Source) -> Arrays:
        arrays = super().read(source)
        if self.given == "base":  # the control learns the states' shape, and nothing else
            arrays[self.states_input] = np.empty((*arrays[self.states_input].shape, 0), np.float32)
        elif self.given == "mismatched":
            arrays[self.states_input] = _mismatched(source, self.feature)  # type: ignore[assignment]
        return arrays


@dataclass(frozen=True)
class _Reordered:
    """An array's rows in another order, read only when they are asked for."""

    array: np.ndarray
    order: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.order), *self.array.shape[1:])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.array[self.order[rows]]


def _mismatched(source: Source, feature: str) -> _Reordered:
    """States of the same phase from another training recording, which cannot give the future away.

    If none has every phase, they come from half this recording's length away.
    """
    name, own = source.recording.name, source.feature(feature)
    phases = np.unique(own["phase"][own["valid"]])
    rng = np.random.default_rng([source.seed, zlib.crc32(name.encode())])
    others = [other for other in source.store.names("train") if other != name]
    for other in [*rng.permutation(others).tolist(), name]:
        donor = source.store.arrays(feature, other, source.features[feature])
        if np.isin(phases, donor["phase"][donor["valid"]]).all():
            break
    order = np.zeros(source.recording.rows, np.int64)
    for phase in phases:
        rows, pool = (np.flatnonzero(a["valid"] & (a["phase"] == phase)) for a in (own, donor))
        order[rows] = np.resize(np.roll(pool, len(pool) // 2), len(rows))
    return _Reordered(donor["states"], order)
