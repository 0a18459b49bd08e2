"""Embeddings of the words that each row learns of."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from floorcast.frontend.words import BUCKETS, WORDS_PER_ROW
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.store.arrays import Arrays

NO_WORD, RARE_WORD = 0, 1


class WordsOptions(BranchOptions):
    vocabulary: int = 2000
    embedding: int = 32
    missing: float = 0.3  # share of training windows with no words at all
    one_sided: float = 0.15  # share in which one side has none
    misheard: float = 0.1  # share of training words replaced by the rare word

    @property
    def inputs(self) -> list[str]:
        return ["words.ids"]


class Branch(BaseBranch):
    Options = WordsOptions
    index: torch.Tensor

    def __init__(self, options: WordsOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = 2 * WORDS_PER_ROW * options.embedding
        self.embed = nn.Embedding(options.vocabulary + 2, options.embedding, padding_idx=NO_WORD)
        self.embed.weight.data *= 0.1
        self.register_buffer("index", torch.zeros(BUCKETS, dtype=torch.int16))

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        counts = np.zeros(BUCKETS, np.int64)
        for inputs in training_inputs:
            counts += np.bincount(inputs["words.ids"].ravel(), minlength=BUCKETS)
        counts[0] = 0
        known = np.argsort(-counts, kind="stable")[: self.options.vocabulary]
        known = known[counts[known] > 0]
        self.index[1:] = RARE_WORD
        self.index[known] = 2 + torch.arange(len(known), dtype=torch.int16)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        words = self.index[inputs["words.ids"]].long()
        if self.training:
            misheard = torch.rand(words.shape, device=words.device) < self.options.misheard
            words = words.masked_fill(misheard & (words != NO_WORD), RARE_WORD)
            draw = torch.rand(len(words), 1, 3, 1, device=words.device)
            lost = (draw[:, :, :1] < self.options.missing) | (
                draw[:, :, 1:] < self.options.one_sided / 2
            )
            words = words.masked_fill(lost, NO_WORD)
        return self.embed(words).flatten(2)
