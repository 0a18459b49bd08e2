"""What a base is: a causal network from features to the ten horizons, which others can build on."""

import math
from typing import Any, ClassVar, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import nn

from floorcast import registry
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.models.branches.plain import flatten_rows
from floorcast.settings import Settings


class BaseOptions(Settings):
    kind: str = "miniroad"
    inputs: list[str]  # joined in this order
    embedding: PositiveInt = 2048
    hidden: PositiveInt = 1024
    dropout: float = Field(0.2, ge=0, lt=1)
    train: Literal["all", "recurrent", "none"] = "all"  # "recurrent" keeps only `layer1` frozen
    rate_factor: NonNegativeFloat = 1.0  # its learning rate as a share of the recipe's


class BaseNetwork(nn.Module):
    """`layer1` embeds each row alone. A subclass adds its layers in `__init__`, and `step`."""

    Options: ClassVar[type[BaseOptions]] = BaseOptions
    state_width: int  # of what it carries from one block of rows to the next, zeros at first

    def __init__(self, options: Any, shapes: Shapes) -> None:
        super().__init__()
        self.options = options
        size = sum(math.prod(shapes[name]) for name in options.inputs)
        self.layer1 = nn.Sequential(
            nn.Linear(size, options.embedding),
            nn.LayerNorm(options.embedding),
            nn.ReLU(),
            nn.Dropout(options.dropout),
        )

    def step(self, embedded: torch.Tensor, state: torch.Tensor, context: int) -> Tensors:
        """From [B, context + T, embedding]: `hidden` for all rows, `logits` for the last T, `next`.

        Fine-tuning in stage two also needs `state`: what `next` would be after each row.
        """
        raise NotImplementedError

    def train(self, mode: bool = True) -> Self:
        super().train(mode and self.options.train != "none")
        self.layer1.train(mode and self.options.train == "all")
        return self

    def forward(self, inputs: Tensors, state: torch.Tensor, context: int = 0) -> Tensors:
        """`layer1` is not computed again if it is among `inputs`."""
        layer1 = inputs.get("base.layer1")
        if layer1 is None:
            layer1 = self.layer1(flatten_rows(inputs, self.options.inputs))
        if (padding := inputs.get("base.padding")) is None:
            outputs = self.step(layer1, state, context)
        else:  # rows before a recording's first must not move the state, so they go last
            outputs = self.step(_roll(layer1, padding), state, 0)
            outputs |= {name: _roll(outputs[name], -padding) for name in ("hidden", "logits")}
            outputs["logits"] = outputs["logits"][:, context:]
        return {f"base.{name}": own for name, own in ({"layer1": layer1} | outputs).items()}


def _roll(windows: torch.Tensor, by: torch.Tensor) -> torch.Tensor:
    """Each of [B, T, ...] towards its start, by its own number of rows."""
    batch, rows = (torch.arange(size, device=by.device) for size in windows.shape[:2])
    return windows[batch[:, None], (rows + by[:, None]) % len(rows)]


def base_options(table: dict[str, Any]) -> BaseOptions:
    kind = registry.find("bases", table.get("kind", "miniroad")).Base
    return kind.Options.parse(table, "model.base")


def make_base(options: BaseOptions, shapes: Shapes) -> BaseNetwork:
    base = registry.find("bases", options.kind).Base(options, shapes)
    base.requires_grad_(options.train != "none")
    base.layer1.requires_grad_(options.train == "all")
    return base
