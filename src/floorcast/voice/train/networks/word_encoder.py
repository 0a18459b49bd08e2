"""Follows one person's words, and says after each what a language model would make of them."""

import torch
from pydantic import Field, PositiveInt
from torch import nn

from floorcast.models.recurrent import Recurrent
from floorcast.models.vocabulary import Vocabulary
from floorcast.settings import Settings

DISTILLED = 128  # numbers of the teacher's state; a forecaster gets the first ENCODING_SIZE


class EncoderOptions(Settings):
    vocabulary: int = Field(default=1000, ge=0, le=16_000)  # words with a learned vector
    meanings: int = Field(default=8000, ge=0, le=16_000)  # words with the teacher's
    embedding: PositiveInt = 96
    width: PositiveInt = 256
    dropout: float = 0.05
    misheard: float = 0.02  # share of training words replaced by the rare word


class WordEncoder(nn.Module):
    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        size, self.width = options.embedding, options.width
        self.vocabulary = Vocabulary(options.vocabulary, size, options.misheard, options.meanings)
        self.pause = nn.Parameter(0.1 * torch.randn(size))
        self.recurrent = Recurrent(size, self.width)
        self.dropout = nn.Dropout(options.dropout)
        self.out = nn.Sequential(
            nn.Linear(self.width + size, self.width), nn.GELU(), nn.Linear(self.width, DISTILLED)
        )

    def forward(
        self, ids: torch.Tensor, after_pause: torch.Tensor, state: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From [B, words] inputs, [B, words, DISTILLED] and the next state."""
        words = self.vocabulary(ids) + self.pause * after_pause[..., None]
        state = words.new_zeros(len(ids), 2 * self.width) if state is None else state
        context, state = self.recurrent(words, state)
        return self.out(torch.cat([self.dropout(context), words], dim=-1)), state
