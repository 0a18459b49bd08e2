"""The words that each row learns of, and what a reader makes of each side's so far."""

from collections.abc import Sequence

import torch
from pydantic import Field

from floorcast.frontend.words import READING_SIZE, WORDS_PER_ROW
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.vocabulary import Vocabulary
from floorcast.store.arrays import Arrays
from floorcast.voice.seats import SEATS

READING_SCALE = 0.3  # about that of the other evidence at the start


class WordsOptions(BranchOptions):
    vocabulary: int = Field(300, ge=0, le=16_000)  # the commonest words; more get memorised
    embedding: int = 32
    reader: bool = False  # the bundled one, or that of the run given as `base`
    missing: float = 0.3  # share of training windows with no words at all
    one_sided: float = 0.15  # share in which one side has none
    misheard: float = 0.1  # share of training words replaced by the rare word

    @property
    def inputs(self) -> list[str]:
        return ["words.ids"] + ["words.readings"] * self.reader


class Branch(BaseBranch):
    Options = WordsOptions

    def __init__(self, options: WordsOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = 2 * (WORDS_PER_ROW * options.embedding + READING_SIZE * options.reader)
        self.vocabulary = Vocabulary(options.vocabulary, options.embedding, options.misheard)

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        self.vocabulary.fit(inputs["words.ids"] for inputs in training_inputs)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        sides = self.vocabulary(inputs["words.ids"]).flatten(3)
        if self.options.reader:
            sides = torch.cat([sides, READING_SCALE * inputs["words.readings"]], dim=-1)
        if self.training:
            together = SEATS if "seats.seated" in inputs else 1  # or one would tell the rest
            draw = torch.rand(len(sides) // together, 1, 1, 1, device=sides.device)
            heard = draw.repeat_interleave(together, dim=0) >= self.options.missing
            draw = torch.rand(len(sides), 1, 2, 1, device=sides.device)
            sides = sides * (heard & (draw >= self.options.one_sided / 2))
        return sides.flatten(2)
