"""The words that each row learns of."""

from collections.abc import Sequence

import torch
from pydantic import Field

from floorcast.frontend.words import WORDS_PER_ROW
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.vocabulary import Vocabulary
from floorcast.store.arrays import Arrays


class WordsOptions(BranchOptions):
    vocabulary: int = Field(300, ge=0, le=16_000)  # the commonest words; more get memorised
    embedding: int = 32
    missing: float = 0.3  # share of training windows with no words at all
    one_sided: float = 0.15  # share in which one side has none
    misheard: float = 0.1  # share of training words replaced by the rare word

    @property
    def inputs(self) -> list[str]:
        return ["words.ids"]


class Branch(BaseBranch):
    Options = WordsOptions
    together = 1  # neighbours in a batch that lose their words together

    def __init__(self, options: WordsOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = 2 * WORDS_PER_ROW * options.embedding
        self.vocabulary = Vocabulary(options.vocabulary, options.embedding, options.misheard)

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        self.vocabulary.fit(inputs["words.ids"] for inputs in training_inputs)

    def by_side(self, inputs: Tensors) -> torch.Tensor:
        return self.vocabulary(inputs["words.ids"]).flatten(3)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        sides = self.by_side(inputs)
        if self.training:
            draw = torch.rand(len(sides) // self.together, 1, 1, 1, device=sides.device)
            kept = draw.repeat_interleave(self.together, dim=0) >= self.options.missing
            draw = torch.rand(len(sides), 1, 2, 1, device=sides.device)
            sides = sides * (kept & (draw >= self.options.one_sided / 2))
        return sides.flatten(2)
