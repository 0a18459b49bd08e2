"""Embeddings of the words that each row learns of."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import nn

from floorcast.errors import FloorcastError
from floorcast.frontend.words import BUCKETS, WORDS_PER_ROW, word_id
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.store.arrays import Arrays

NO_WORD, RARE_WORD = 0, 1
MEANING_SIZE = 64
MEANING_STEPS = 24  # of a stored byte, in one standard deviation


class WordsOptions(BranchOptions):
    vocabulary: int = Field(300, ge=0, le=16_000)  # the commonest words; more get memorised
    embedding: int = 32
    # Fixed vectors from a language model, which let rare and unseen words count: an .npz of
    # `words` and [words, 64] `vectors`, commonest first.
    meanings: Path | None = None
    meanings_kept: int = Field(8000, ge=0, le=16_000)
    missing: float = 0.3  # share of training windows with no words at all
    one_sided: float = 0.15  # share in which one side has none
    misheard: float = 0.1  # share of training words replaced by the rare word

    @property
    def inputs(self) -> list[str]:
        return ["words.ids"]


class Branch(BaseBranch):
    Options = WordsOptions
    index: torch.Tensor
    meanings: torch.Tensor

    def __init__(self, options: WordsOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = 2 * WORDS_PER_ROW * options.embedding
        self.embed = nn.Embedding(options.vocabulary + 2, options.embedding, padding_idx=NO_WORD)
        self.embed.weight.data *= 0.1
        self.register_buffer("index", torch.zeros(BUCKETS, dtype=torch.int16))
        if options.meanings:
            size = 2 + max(options.vocabulary, options.meanings_kept)
            self.register_buffer("meanings", torch.zeros(size, MEANING_SIZE, dtype=torch.int8))
            self.interpret = nn.Sequential(
                nn.Linear(MEANING_SIZE, MEANING_SIZE, bias=False),  # so that no word gives zeros
                nn.GELU(),
                nn.Linear(MEANING_SIZE, options.embedding, bias=False),
            )

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        counts = np.zeros(BUCKETS, np.int64)
        for inputs in training_inputs:
            counts += np.bincount(inputs["words.ids"].ravel(), minlength=BUCKETS)
        counts[0] = 0
        commonest = np.argsort(-counts, kind="stable")[: self.options.vocabulary]
        known = commonest[counts[commonest] > 0].tolist()
        if self.options.meanings:
            vectors = _read_meanings(self.options.meanings)
            known = list(dict.fromkeys([*known, *vectors]))[: len(self.meanings) - 2]
            stored = np.array([vectors.get(word, np.zeros(MEANING_SIZE)) for word in known])
            self.meanings[2:][: len(known)] = torch.as_tensor(stored)
        self.index[1:] = RARE_WORD
        self.index[known] = 2 + torch.arange(len(known), dtype=torch.int16)

    def forward(self, inputs: Tensors) -> torch.Tensor:
        words = self.index[inputs["words.ids"]].long()
        if not self.training:
            return self._vectors(words).flatten(2)
        misheard = torch.rand(words.shape, device=words.device) < self.options.misheard
        words = words.masked_fill(misheard & (words != NO_WORD), RARE_WORD)
        draw = torch.rand(len(words), 1, 3, 1, device=words.device)
        lost = (draw[:, :, :1] < self.options.missing) | (
            draw[:, :, 1:] < self.options.one_sided / 2
        )
        distinct, places = words.masked_fill(lost, NO_WORD).unique(return_inverse=True)
        return nn.functional.embedding(places, self._vectors(distinct).float()).flatten(2)

    def _vectors(self, words: torch.Tensor) -> torch.Tensor:
        vectors = self.embed(words.masked_fill(words >= self.embed.num_embeddings, RARE_WORD))
        if self.options.meanings:
            return vectors + self.interpret(self.meanings[words].float() / MEANING_STEPS)
        return vectors


def _read_meanings(path: Path) -> dict[int, np.ndarray]:
    """Vectors as bytes, by word id. Where two words share an id, the first keeps it."""
    try:
        with np.load(path) as file:
            words, vectors = file["words"].tolist(), file["vectors"].astype(np.float32)
    except (KeyError, ValueError, TypeError) as error:
        raise FloorcastError(f"{path}: not an .npz of `words` and `vectors` ({error})") from None
    if vectors.shape != (len(words), MEANING_SIZE) or not vectors.std() > 0:
        raise FloorcastError(f"{path}: each word needs a vector of {MEANING_SIZE} numbers")
    stored = np.rint(vectors * MEANING_STEPS / vectors.std()).clip(-127, 127)
    meanings: dict[int, np.ndarray] = {}
    for word, vector in zip(words, stored, strict=True):
        meanings.setdefault(word_id(word), vector)
    meanings.pop(0, None)
    return meanings
