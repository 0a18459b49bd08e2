"""A plain network on a large model's states, which runs of format 1 hold. It can memorise them."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from floorcast.models.branches._base import BaseBranch, Shapes, Tensors
from floorcast.models.branches._states import PHASES, StatesOptions
from floorcast.store.arrays import Arrays

FIT_ROWS = 4096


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
