"""The recurrent layer of the small models."""

import torch
from torch import nn

DROPPED_ROWS = 16


class Recurrent(nn.Module):
    """An LSTM whose state is one [B, 2 * width] tensor. On a CPU it trains 3x as fast as a GRU."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(size, width, batch_first=True)
        # Forget gates that start open, each to its own degree, give a spread of memory spans.
        nn.init.uniform_(self.lstm.get_parameter("bias_hh_l0")[width : 2 * width], 0, 3)

    def forward(
        self, steps: torch.Tensor, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, cell = (part[None].contiguous() for part in state.chunk(2, dim=-1))
        outputs, after = self.lstm(steps, (hidden, cell))
        return outputs, torch.cat(after, dim=-1)[0]


def drop_in_runs(dropout: nn.Dropout, hidden: torch.Tensor) -> torch.Tensor:
    """A recurrent layer would fill a unit in from the rows beside, so it goes for a while."""
    if not dropout.training:
        return hidden
    kept = dropout(torch.ones_like(hidden[:, ::DROPPED_ROWS]))
    return hidden * kept.repeat_interleave(DROPPED_ROWS, dim=1)[:, : hidden.shape[1]]
