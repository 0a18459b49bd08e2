"""The `words` branch, with what the word encoder makes of each speaker's words so far."""

import numpy as np
import torch

from floorcast.models.branches import words
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays
from floorcast.voice.stages.word_encoder import ENCODING_SIZE, INPUT

SCALE = 0.3  # about that of the other evidence at the start


class EncodedWordsOptions(words.WordsOptions):
    @property
    def inputs(self) -> list[str]:
        return [*super().inputs, INPUT]

    def read(self, source: Source) -> Arrays:
        arrays = super().read(source)
        return arrays | {INPUT: arrays[INPUT].astype(np.float16)} if source.training else arrays


class Branch(words.Branch):
    Options = EncodedWordsOptions

    def __init__(self, options: EncodedWordsOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width += 2 * ENCODING_SIZE

    def by_side(self, inputs: Tensors) -> torch.Tensor:
        return torch.cat([super().by_side(inputs), SCALE * inputs[INPUT]], dim=-1)
