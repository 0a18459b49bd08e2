"""Vectors for hashed words."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import nn

from floorcast.frontend.words import BUCKETS

NO_WORD, RARE_WORD = 0, 1
MEANING_SIZE = 64
MEANING_STEPS = 24  # of a stored byte, in one standard deviation


class Vocabulary(nn.Module):
    """Learns a vector for the commonest words. `meant` words also get a language model's own."""

    index: torch.Tensor
    meanings: torch.Tensor

    def __init__(self, learned: int, width: int, misheard: float, meant: int = 0) -> None:
        super().__init__()
        self.learned, self.misheard, self.meant = learned, misheard, meant
        self.embed = nn.Embedding(learned + 2, width, padding_idx=NO_WORD)
        self.embed.weight.data *= 0.1
        self.register_buffer("index", torch.zeros(BUCKETS, dtype=torch.int16))
        if meant:
            size = 2 + max(learned, meant)
            self.register_buffer("meanings", torch.zeros(size, MEANING_SIZE, dtype=torch.int8))
            self.interpret = nn.Sequential(
                nn.Linear(MEANING_SIZE, 2 * MEANING_SIZE),
                nn.GELU(),
                nn.Linear(2 * MEANING_SIZE, width),
            )

    def fit(
        self, spoken: Iterable[np.ndarray], meanings: Mapping[int, np.ndarray] | None = None
    ) -> None:
        """`meanings` are by word id, commonest first, with a deviation of 1."""
        counts = np.zeros(BUCKETS, np.int64)
        for ids in spoken:
            counts += np.bincount(ids.ravel(), minlength=BUCKETS)
        counts[0] = 0
        commonest = np.argsort(-counts, kind="stable")[: self.learned]
        known = commonest[counts[commonest] > 0].tolist()
        if meanings and self.meant:
            known = list(dict.fromkeys([*known, *meanings]))[: len(self.meanings) - 2]
            vectors = np.array([meanings.get(word, np.zeros(MEANING_SIZE)) for word in known])
            stored = np.rint(vectors * MEANING_STEPS).clip(-127, 127)
            self.meanings[2:][: len(known)] = torch.as_tensor(stored).to(self.meanings)
        self.index[1:] = RARE_WORD
        self.index[known] = 2 + torch.arange(len(known)).to(self.index)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        words = self.index[ids].long()
        if self.training:
            misheard = torch.rand(words.shape, device=words.device) < self.misheard
            words = words.masked_fill(misheard & (words != NO_WORD), RARE_WORD)
        if not self.meant:
            return self.embed(words)
        vectors = self.embed(words.masked_fill(words >= self.embed.num_embeddings, RARE_WORD))
        return vectors + self.interpret(self.meanings[words].float() / MEANING_STEPS)
