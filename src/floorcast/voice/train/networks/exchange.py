"""Lets the seats of one conversation compare notes; see `floorcast.voice.seats`."""

import torch
from torch import nn

from floorcast.voice.seats import SEATS


class Exchange(nn.Module):
    """Each seat hears the sum of what the rest say at that row. The unseated take no part."""

    def __init__(self, width: int, notes: int) -> None:
        super().__init__()
        self.say = nn.Linear(width, notes)
        self.hear = nn.Linear(notes, width, bias=False)

    def forward(self, hidden: torch.Tensor, seated: torch.Tensor) -> torch.Tensor:
        """A batch is one conversation. In training it is several, each of SEATS in a row."""
        layers = self.say.weight, self.say.bias, self.hear.weight
        return _exchange(hidden, seated, *layers, SEATS if self.training else 0)


@torch.jit.script_if_tracing  # keeps the branch in an exported model, so a lone stream skips it
def _exchange(
    hidden: torch.Tensor,
    seated: torch.Tensor,
    say: torch.Tensor,
    bias: torch.Tensor,
    hear: torch.Tensor,
    table: int,
) -> torch.Tensor:
    if hidden.size(0) > 1:
        said = nn.functional.gelu(nn.functional.linear(hidden, say, bias))
        seated = seated.to(said.dtype)
        said = said * seated
        if table:
            tables = said.unflatten(0, (-1, table))
            rest = (tables.sum(dim=1, keepdim=True) - tables).flatten(0, 1)
        else:
            rest = said.sum(dim=0, keepdim=True) - said
        hidden = hidden + nn.functional.linear(rest * seated, hear)
    return hidden
