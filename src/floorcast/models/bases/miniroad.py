"""MiniROADA, EgoSpeak's network, with its sizes as settings and its tensors' names kept."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from floorcast.errors import FloorcastError
from floorcast.models.bases._base import BaseNetwork, BaseOptions
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.timeline.rows import CLASSES, HORIZONS


class Base(BaseNetwork):
    def __init__(self, options: BaseOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.state_width = options.hidden
        self.gru = nn.GRU(options.embedding, options.hidden, batch_first=True)
        self.f_classification = nn.Sequential(nn.Linear(options.hidden, len(CLASSES)))
        self.anticipation_layer = nn.Sequential(
            nn.Linear(options.hidden, HORIZONS * options.hidden)
        )

    def step(self, embedded: torch.Tensor, state: torch.Tensor, context: int) -> Tensors:
        states, _ = self.gru(embedded, state[None].contiguous())
        hidden = states.relu()
        ahead = self.anticipation_layer(hidden[:, context:]).relu()
        logits = self.f_classification(ahead.unflatten(-1, (HORIZONS, self.options.hidden)))
        return {"state": states, "hidden": hidden, "logits": logits, "next": states[:, -1]}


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
