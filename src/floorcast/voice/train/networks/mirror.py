"""A pair view is a group view with the sides exchanged: one person faces all the rest in both.

A mirrored forecaster puts that person first, and has outputs for each mode. One pass then trains
both, which halves the cost and leaves the whole network to one problem.
"""

import torch

from floorcast.frontend.memory import HABITS_EXCHANGED
from floorcast.models.branches._base import Tensors

EXCHANGED = {  # each input's axis of sides, and its order from the other side
    "activity.ticks": (3, [1, 0]),
    "activity.memory": (3, [1, 0, 2]),
    "activity.habits": (3, HABITS_EXCHANGED),
    "activity.ages": (3, [1, 0]),
    "activity.rates": (3, [1, 0]),
    "words.ids": (2, [1, 0]),
    "words.readings": (2, [1, 0]),
}


def _choose(group: torch.Tensor, if_group: torch.Tensor, if_pair: torch.Tensor) -> torch.Tensor:
    return torch.where(group[(..., *[None] * (if_group.dim() - 3))] > 0, if_group, if_pair)


def lone_party_first(inputs: Tensors) -> Tensors:
    group = inputs["mode.group"]
    mirrored = {"mode.group": torch.ones_like(group)}
    for name, (axis, order) in EXCHANGED.items():
        if name in inputs:
            exchanged = inputs[name].index_select(axis, torch.tensor(order, device=group.device))
            mirrored[name] = _choose(group, inputs[name], exchanged)
    return inputs | mirrored


def for_own_mode(values: torch.Tensor, group: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Of [B, T, 2 n] outputs, those for this view and those for its mirror image."""
    as_group, as_pair = values.chunk(2, dim=-1)
    return _choose(group, as_group, as_pair), _choose(group, as_pair, as_group)
