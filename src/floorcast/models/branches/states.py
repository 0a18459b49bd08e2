"""A residual on a large model's states: a fixed read-out, then a small network on what it finds.

The network has no path around the read-out, so where that finds nothing, it adds exactly nothing.
"""

import math
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional

from floorcast.models.branches._base import BaseBranch, Shapes, Tensors
from floorcast.models.branches._states import PHASES, StatesOptions
from floorcast.models.readout import ALL, Readout

BASE_COMPONENTS = 24


class ResidualOptions(StatesOptions):
    hidden: PositiveInt = 64
    width: PositiveInt = 32  # of the read-out
    penalty: PositiveFloat = 1.0  # of the read-out, where cross-validation is off


class Branch(BaseBranch):
    """Its output is added, not joined: to a base's logits, or else to the head's hidden layer."""

    Options = ResidualOptions
    readouts: Any
    base_centre: torch.Tensor
    base_components: torch.Tensor

    def __init__(self, options: ResidualOptions, shapes: Shapes, width: int) -> None:
        super().__init__(options, shapes)
        self.width, hidden = width, options.hidden
        layers, self.size = shapes[options.states_input][:2]
        self.reads = "base.layer1" if options.given == "base" else options.states_input
        parts = 1 if options.fusion == "mean" else layers
        self.readouts = nn.ModuleList(Readout(self.size, options.width) for _ in range(parts))
        self.state_width = parts * Readout.state_width(options.width)
        (base,) = shapes.get("base.hidden", (0,))
        self.register_buffer("base_centre", torch.zeros(base))
        self.register_buffer(
            "base_components", torch.randn(base, BASE_COMPONENTS) / math.sqrt(base or 1)
        )
        self.lift = nn.Linear(parts * options.width, hidden, bias=False)
        self.modulate = nn.Linear(PHASES + BASE_COMPONENTS * bool(base), 2 * hidden)
        self.out = nn.Linear(hidden, width, bias=False)
        if base:  # so that a fused model starts as exactly its base
            nn.init.zeros_(self.out.weight)

    @property
    def finds_anything(self) -> bool:
        return any(one.linear.any() or one.form_mix.any() for one in self.readouts)

    def part(self, states: torch.Tensor, index: int) -> torch.Tensor:
        """What one read-out gets of [..., layers, size] states, or of the control's input."""
        if self.options.given != "base":
            return states.mean(-2) if self.options.fusion == "mean" else states[..., index, :]
        # The control's read-out is as large as the states': products of pairs make up the width.
        width = states.shape[-1]
        rounds = range(index * self.size // width, -(-(index + 1) * self.size // width))
        wide = torch.cat([states * states.roll(n, -1) if n else states for n in rounds], -1)
        return wide[..., index * self.size % width :][..., : self.size]

    def evidence(
        self, inputs: Tensors, sums: torch.Tensor, copy: int = ALL
    ) -> tuple[torch.Tensor, torch.Tensor]:
        each = sums.split(self.state_width // len(self.readouts), 1)
        found = [
            readout(self.part(inputs[self.reads], index), inputs["valid"], each[index], copy)
            for index, readout in enumerate(self.readouts)
        ]
        return torch.cat([one[0] for one in found], -1), torch.cat([one[1] for one in found], -1)

    def context(self, inputs: Tensors) -> torch.Tensor:
        """What the evidence's meaning depends on: the phase, and the base's main components."""
        phase = inputs[self.options.phase_input] * int(self.options.phase)
        context = (phase[..., None] == torch.arange(1, PHASES + 1, device=phase.device)).float()
        if not len(self.base_centre):
            return context
        base = (inputs["base.hidden"] - self.base_centre) @ self.base_components
        return torch.cat([context, base], -1)

    def forward(self, evidence: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        lifted = self.lift(functional.dropout(evidence, self.options.dropout, self.training))
        shift, gain = self.modulate(context).split(self.options.hidden, -1)
        shift = shift.contiguous()  # so that both terms round alike, and zero gives exactly zero
        return self.out((functional.gelu(lifted + shift) - functional.gelu(shift)) * (1 + gain))
