"""A large model's last layers and the tail phase, or a control in their place.

The feature has `states`, [T, layers, width], `phase`, [T] from 1 to 10, and `valid`.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import nn

from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays

PHASES = 10
FIT_ROWS = 4096


class StatesOptions(BranchOptions):
    feature: str = "omni"
    fusion: Literal["mean", "concat-mlp"] = "mean"
    # "base" is the parameter-matched control, and "mismatched" takes states from another time.
    given: Literal["states", "base", "mismatched"] = "states"
    phase: bool = True
    hidden: PositiveInt = 256
    width: PositiveInt = 256
    dropout: float = Field(default=0, ge=0, lt=1)  # of the states, against memorising them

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


class Branch(BaseBranch):
    Options = StatesOptions
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, options: StatesOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = options.width
        layers, size = shapes[options.states_input][:2]
        size, hidden = size if options.fusion == "mean" else layers * size, options.hidden
        self.reads = options.states_input
        if options.given == "base":
            self.reads = "base.layer1"
            weights = hidden * (size + 1 + self.width)
            (size,) = shapes[self.reads]
            hidden = max(1, round(weights / (size + 1 + self.width)))
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.project = nn.Sequential(
            nn.LayerNorm(size, elementwise_affine=False),
            nn.Linear(size, hidden),
            nn.GELU(),
            nn.Linear(hidden, self.width),
            nn.LayerNorm(self.width),
        )
        self.phase_gain = nn.Parameter(torch.ones(PHASES, self.width))
        self.phase_shift = nn.Parameter(0.3 * torch.randn(PHASES, self.width))

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        """Standardise each dimension: in a language model, a few are far larger than the rest."""
        samples: list[torch.Tensor] = []
        for inputs in training_inputs:
            rows = np.flatnonzero(inputs["valid"])
            if self.reads in inputs and len(rows):
                count = min(len(rows), math.ceil(FIT_ROWS / len(training_inputs)))
                rows = np.random.default_rng(len(samples)).choice(rows, count, replace=False)
                samples.append(self._fuse(torch.tensor(inputs[self.reads][rows][None]).float())[0])
        if samples:
            variance, mean = torch.var_mean(torch.cat(samples), dim=0, correction=0)
            self.centre.copy_(mean)
            self.scale.copy_((variance + 0.01 * variance.quantile(0.75) + 1e-8).rsqrt())

    def _fuse(self, values: torch.Tensor) -> torch.Tensor:
        layered = self.options.given != "base" and self.options.fusion == "mean"
        return values.mean(dim=2) if layered else values.flatten(2)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        states = (self._fuse(inputs[self.reads]) - self.centre) * self.scale
        evidence = self.project(nn.functional.dropout(states, self.options.dropout, self.training))
        # Rows without a state have phase 0.
        phase = (inputs[self.options.phase_input] - 1).clamp(min=0) * int(self.options.phase)
        embed = nn.functional.embedding
        return nn.functional.gelu(
            evidence * embed(phase, self.phase_gain) + embed(phase, self.phase_shift)
        )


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
