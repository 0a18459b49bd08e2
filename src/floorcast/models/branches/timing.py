"""Who spoke at each tick and lately, and whether this is a pair or a group."""

import math

import torch
from torch import nn

from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.timeline.rows import TICKS

ACTIVITY = [f"activity.{name}" for name in ("ticks", "memory", "interaction", "ages", "rates")]
INTERACTION_SCALES = [20, 20, 10, 10, 5, 1]  # rare things get as wide a range as common ones


class TimingOptions(BranchOptions):
    width: int = 96

    @property
    def inputs(self) -> list[str]:
        return [*ACTIVITY, "mode.group"]


class Branch(BaseBranch):
    Options = TimingOptions
    scales: torch.Tensor

    def __init__(self, options: TimingOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = options.width
        size = 2 * TICKS + (3 + len(INTERACTION_SCALES)) * shapes["activity.memory"][0] + 1
        size += math.prod(shapes["activity.ages"]) + math.prod(shapes["activity.rates"])
        self.project = nn.Sequential(nn.Linear(size, self.width), nn.ReLU())
        self.register_buffer("scales", torch.tensor(INTERACTION_SCALES).float(), persistent=False)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        memory = inputs["activity.memory"]
        filled = memory[..., 2:]
        shares = torch.cat([memory[..., :2], inputs["activity.interaction"] * self.scales], dim=-1)
        shares = (shares / (filled + 1e-3) + 1e-4).sqrt()  # small shares differ the most
        ages, rates = (1 + inputs["activity.ages"]).log() / 6, 1.5 * inputs["activity.rates"].sqrt()
        parts = [inputs["activity.ticks"], shares, filled, ages, rates, inputs["mode.group"]]
        return self.project(2 * torch.cat([part.flatten(2) for part in parts], dim=-1) - 1)
