"""A side task in training: at each word, guess the speaker's next word and any punctuation.

Turn ends are few, and a forecaster that learns from them alone memorises its words. Guessing
teaches it from every word where a sentence may end.
"""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from floorcast.corpora.recording import MARKS
from floorcast.models.branches.words import RARE_WORD

GUESSED = 256  # the commonest words, and NO_WORD for a pause
MARK_WEIGHT = 3
UNKNOWN = -1


class Grammar(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.guesses = nn.ModuleList(nn.Linear(width, GUESSED + len(MARKS)) for _ in range(2))

    def forward(
        self, hidden: torch.Tensor, following: torch.Tensor, marks: torch.Tensor
    ) -> torch.Tensor:
        """The loss per row and side. Targets are [B, T, 2], and UNKNOWN where no word came."""
        following = following.masked_fill(following >= GUESSED, RARE_WORD)
        loss = hidden.new_zeros((), dtype=torch.float32)
        for side, guess in enumerate(self.guesses):
            spoke = following[..., side] != UNKNOWN
            word, mark = guess(hidden[spoke]).float().split([GUESSED, len(MARKS)], dim=-1)
            loss += cross_entropy(word, following[spoke][:, side], reduction="sum")
            loss += MARK_WEIGHT * cross_entropy(
                mark, marks[spoke][:, side], reduction="sum", ignore_index=UNKNOWN
            )
        return loss / following.numel()
