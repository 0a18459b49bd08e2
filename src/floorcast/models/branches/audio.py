"""A small network on the last two seconds of log-mel, or of any other feature."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import nn

from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.store.arrays import Arrays

FIT_ROWS = 4096


class AudioOptions(BranchOptions):
    reads: str = "logmel.values"  # [T, ..., size]; each vector along the last axis is a frame
    rows: PositiveInt = 10
    frame_width: PositiveInt = 16
    row_width: PositiveInt = 32
    width: PositiveInt = 128
    dropout: float = Field(0.1, ge=0, lt=1)

    @property
    def inputs(self) -> list[str]:
        return [self.reads]

    @property
    def history(self) -> dict[str, int]:
        return {self.reads: self.rows}


class Branch(BaseBranch):
    Options = AudioOptions
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, options: AudioOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = options.width
        *frames, size = shapes[options.reads] or (1,)
        # A row that is one long vector gets the room that ten frames would.
        frame_width = options.frame_width * (1 if frames else 10)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.frame = nn.Linear(size, frame_width)
        self.row = nn.Sequential(
            nn.Linear(math.prod(frames) * frame_width, options.row_width), nn.ReLU()
        )
        self.recent = nn.Sequential(
            nn.Dropout(options.dropout),
            nn.Linear(options.rows * options.row_width, self.width),
            nn.LayerNorm(self.width),
            nn.GELU(),
        )

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        arrays = [inputs[self.options.reads] for inputs in training_inputs]
        step = 1 + sum(map(len, arrays)) // FIT_ROWS
        sample = np.concatenate([array[::step] for array in arrays], dtype=np.float32)
        frames = torch.from_numpy(sample).reshape(-1, len(self.centre))
        variance, mean = torch.var_mean(frames, dim=0, correction=0)
        self.centre.copy_(mean)
        self.scale.copy_((variance + 0.01 * variance.mean() + 1e-8).rsqrt())

    def forward(self, inputs: Tensors) -> torch.Tensor:
        values = inputs[self.options.reads].float()
        frames = values.reshape(*values.shape[:3], -1, len(self.centre))
        # Scaling the weights costs far less than scaling a hundred frames for each row.
        weight = self.frame.weight * self.scale
        hidden = nn.functional.linear(frames, weight, self.frame.bias - weight @ self.centre).relu()
        # Rows from before the stretch are zeros, which as log-mel would be very loud.
        present = (frames[..., -1, :] != 0).any(dim=-1, keepdim=True)
        return self.recent((self.row(hidden.flatten(3)) * present).flatten(2))
