"""MiniROADA, EgoSpeak's network, with its sizes as settings and its tensors' names kept."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import nn

from floorcast.errors import FloorcastError
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.models.branches.plain import flatten_rows
from floorcast.settings import Settings
from floorcast.timeline.rows import CLASSES, HORIZONS


class BaseOptions(Settings):
    inputs: list[str]  # joined in this order
    embedding: PositiveInt = 2048
    hidden: PositiveInt = 1024
    dropout: float = Field(0.2, ge=0, lt=1)
    train: Literal["all", "recurrent", "none"] = "all"  # "recurrent" keeps only `layer1` frozen
    rate_factor: NonNegativeFloat = 1.0  # its learning rate as a share of the recipe's


class MiniRoad(nn.Module):
    def __init__(self, options: BaseOptions, shapes: Shapes) -> None:
        super().__init__()
        self.options = options
        size = sum(math.prod(shapes[name]) for name in options.inputs)
        self.layer1 = nn.Sequential(
            nn.Linear(size, options.embedding),
            nn.LayerNorm(options.embedding),
            nn.ReLU(),
            nn.Dropout(options.dropout),
        )
        self.gru = nn.GRU(options.embedding, options.hidden, batch_first=True)
        self.f_classification = nn.Sequential(nn.Linear(options.hidden, len(CLASSES)))
        self.anticipation_layer = nn.Sequential(
            nn.Linear(options.hidden, HORIZONS * options.hidden)
        )
        self.requires_grad_(options.train != "none")
        self.layer1.requires_grad_(options.train == "all")

    def train(self, mode: bool = True) -> "MiniRoad":
        super().train(mode)
        self.layer1.train(mode and self.options.train == "all")
        return self

    def forward(self, inputs: Tensors, state: torch.Tensor, context: int = 0) -> Tensors:
        """`state` is [B, hidden]. Logits leave out the first `context` rows.

        Outputs that are already among `inputs` are not computed again.
        """
        layer1 = inputs.get("base.layer1")
        if layer1 is None:
            layer1 = self.layer1(flatten_rows(inputs, self.options.inputs))
        states, _ = self.gru(layer1, state[None].contiguous())
        hidden = states.relu()
        ahead = self.anticipation_layer(hidden[:, context:]).relu()
        logits = self.f_classification(ahead.unflatten(-1, (HORIZONS, self.options.hidden)))
        return {
            "base.layer1": layer1,
            "base.state": states,
            "base.hidden": hidden,
            "base.logits": logits,
        }


def sizes_of(weights: Mapping[str, Any], source: object) -> tuple[int, dict[str, int]]:
    """A state_dict's input width, and its `embedding` and `hidden`."""
    for name in ("layer1.0.weight", "gru.weight_hh_l0"):
        if getattr(weights.get(name), "ndim", 0) != 2:
            advice = "; for a run's weights, give the run's folder" * (f"base.{name}" in weights)
            raise FloorcastError(
                f"{source} is not a MiniROADA state_dict: no matrix {name}{advice}"
            )
    for name, tensor in weights.items():
        if not isinstance(tensor, torch.Tensor) or not tensor.isfinite().all():
            raise FloorcastError(f"{source}: {name} is not a tensor of finite numbers")
    embedding, width = weights["layer1.0.weight"].shape
    return width, {"embedding": embedding, "hidden": weights["gru.weight_hh_l0"].shape[1]}
