"""`enter` and `yield` from the horizons, which overfit less than outputs of their own.

Each is the chance that the first change, in the rows that its window has left, is its event. The
horizons count as independent, and a learned calibration makes up for that.
"""

import torch
from torch import nn

from floorcast.frontend.activity import MODES
from floorcast.timeline.rows import BACKGROUND, CLASSES, HORIZONS, OTHERS, WEARER
from floorcast.timeline.windows import KINDS, MAX_ROWS

YOUNG_ROWS = 3  # in older windows, no change at all is likelier than independent horizons say
LEAST = 1e-5


class FirstChange(nn.Module):
    oldest: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.slope, self.offset, self.ageing = (
            nn.Parameter(torch.zeros(len(MODES), len(KINDS), 1)) for _ in range(3)
        )
        # For each horizon, the most rows that a window may have held for it to count. The next
        # row always counts, so a window that has run out stays as in its last row.
        oldest = torch.tensor([torch.inf, *range(MAX_ROWS - 1, MAX_ROWS - HORIZONS, -1)])
        self.register_buffer("oldest", oldest, persistent=False)

    def forward(self, dense: torch.Tensor, ages: torch.Tensor) -> torch.Tensor:
        """[B, T, mode, kind] logits, from both modes' [B, T, mode, 30] and `activity.ages`.

        No gradient reaches the horizons: the few events would only make them memorise.
        """
        probs = dense.detach().unflatten(-1, (HORIZONS, len(CLASSES))).transpose(-1, -2).softmax(-2)
        by_class = probs.split(1, dim=-2)
        alone = by_class[OTHERS].flip(-3)  # the swapped view's `others` is the wearer alone
        stays = torch.cat([by_class[BACKGROUND], by_class[WEARER] - alone], -2).clamp(LEAST).log()
        ends = torch.cat([alone, by_class[OTHERS]], -2)
        # A silence began when the later side last spoke, and an overlap when it was last silent.
        held = ages[:, :, None, : len(KINDS)].amin(-1, keepdim=True)
        chances = (stays.cumsum(-1) - stays).exp() * ends * (held <= self.oldest)
        first = chances.sum(-1, keepdim=True).clamp(LEAST, 1 - LEAST)
        aged = held.clamp(YOUNG_ROWS, MAX_ROWS) - YOUNG_ROWS
        logits = (first / (1 - first)).log() * (1 + self.slope) + 3 * self.offset
        return (logits + aged * self.ageing).flatten(-2)
