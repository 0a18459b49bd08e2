"""Any inputs, flattened and projected."""

import math

import torch
from torch import nn

from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors


class PlainOptions(BranchOptions):
    reads: list[str]
    width: int = 128

    @property
    def inputs(self) -> list[str]:
        return self.reads


class Branch(BaseBranch):
    Options = PlainOptions

    def __init__(self, options: PlainOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = options.width
        size = sum(math.prod(shapes[name]) for name in options.reads)
        self.project = nn.Sequential(
            nn.Linear(size, self.width), nn.LayerNorm(self.width), nn.GELU()
        )

    def forward(self, inputs: Tensors) -> torch.Tensor:
        return self.project(flatten_rows(inputs, self.options.reads))


def flatten_rows(inputs: Tensors, names: list[str]) -> torch.Tensor:
    return torch.cat([inputs[name].unsqueeze(-1).flatten(2).float() for name in names], dim=-1)
