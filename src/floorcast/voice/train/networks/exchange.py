"""Passes messages between the speaker slots of one conversation."""

import torch
from torch import nn

from floorcast.voice.stages.speaker_slots import SLOTS


class Exchange(nn.Module):
    """Each slot gets the sum of the others' messages at that row. Unused slots take no part."""

    def __init__(self, width: int, message_width: int) -> None:
        super().__init__()
        self.say = nn.Linear(width, message_width)
        self.hear = nn.Linear(message_width, width, bias=False)

    def forward(self, hidden: torch.Tensor, in_use: torch.Tensor) -> torch.Tensor:
        """A batch is one conversation. In training it is several, each of SLOTS in a row."""
        layers = self.say.weight, self.say.bias, self.hear.weight
        return _exchange(hidden, in_use, *layers, SLOTS if self.training else 0)


@torch.jit.script_if_tracing  # keeps the branch in an exported model, so a lone stream skips it
def _exchange(
    hidden: torch.Tensor,
    in_use: torch.Tensor,
    say: torch.Tensor,
    bias: torch.Tensor,
    hear: torch.Tensor,
    slots: int,
) -> torch.Tensor:
    if hidden.size(0) > 1:
        said = nn.functional.gelu(nn.functional.linear(hidden, say, bias))
        in_use = in_use.to(said.dtype)
        said = said * in_use
        if slots:
            groups = said.unflatten(0, (-1, slots))
            rest = (groups.sum(dim=1, keepdim=True) - groups).flatten(0, 1)
        else:
            rest = said.sum(dim=0, keepdim=True) - said
        hidden = hidden + nn.functional.linear(rest * in_use, hear)
    return hidden
