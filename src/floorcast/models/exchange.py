"""Lets the seats of one conversation compare notes; see `floorcast.frontend.seats`."""

import torch
from torch import nn

from floorcast.frontend.seats import SEATS


class Exchange(nn.Module):
    """Each seat hears the sum of what the rest say at that row. The unseated take no part."""

    def __init__(self, width: int, notes: int) -> None:
        super().__init__()
        self.say = nn.Sequential(nn.Linear(width, notes), nn.GELU())
        self.hear = nn.Linear(notes, width, bias=False)

    def forward(self, hidden: torch.Tensor, seated: torch.Tensor) -> torch.Tensor:
        """A batch is one conversation. In training it is several, each of SEATS in a row."""
        said = self.say(hidden)
        seated = seated.to(said.dtype)
        said = said * seated
        if self.training:
            tables = said.unflatten(0, (-1, SEATS))
            rest = (tables.sum(dim=1, keepdim=True) - tables).flatten(0, 1)
        else:
            rest = said.sum(dim=0, keepdim=True) - said
        return hidden + self.hear(rest * seated)
