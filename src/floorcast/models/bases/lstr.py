"""A causal transformer after LSTR (Xu et al. 2021), in the form that EgoSpeak configures.

Learned queries compress the long-term memory in two stages. A decoder then reads the working memory
and ten anticipation queries against it. The first stage weighs the past by exponential decay, as in
TeSTra (Zhao and Krähenbühl 2022), so that a stream's state has a fixed size.
"""

from typing import Self

import torch
from pydantic import PositiveFloat, PositiveInt, model_validator
from torch import nn

from floorcast.models.bases._base import BaseNetwork, BaseOptions
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.models.readout import remove_running_mean
from floorcast.timeline.rows import CLASSES, HORIZONS, ROW_S

FIRST_QUERIES, SECOND_QUERIES, LAYERS = 16, 32, 2
LARGEST_LOGIT = 8  # so that the running sums keep their precision


class LstrOptions(BaseOptions):
    embedding: PositiveInt = 1024
    hidden: PositiveInt = 256
    heads: PositiveInt = 8
    working_rows: int = 40
    long_memory_s: PositiveFloat = 30  # a row this old counts 1/e as much

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.hidden % self.heads or self.working_rows < 2:
            raise ValueError("`heads` must divide `hidden`, and `working_rows` be at least 2")
        return self


class Base(BaseNetwork):
    Options = LstrOptions

    def __init__(self, options: LstrOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        width, self.past = options.hidden, options.working_rows - 1
        self.project = nn.Linear(options.embedding, width)
        self.scores = nn.Linear(width, FIRST_QUERIES * options.heads)  # fixed queries times keys
        self.values = nn.Linear(width, width)
        self.first_queries, self.second_queries, self.positions = (
            nn.Parameter(0.1 * torch.randn(count, width))
            for count in (FIRST_QUERIES, SECOND_QUERIES, options.working_rows + HORIZONS)
        )
        layer = nn.TransformerDecoderLayer(
            width, options.heads, width, options.dropout, batch_first=True, norm_first=True
        )
        self.compress, self.decode = (
            nn.TransformerDecoder(layer, LAYERS, nn.LayerNorm(width)) for _ in range(2)
        )
        self.classify = nn.Linear(width, len(CLASSES))
        self.state_width = self.past * width + FIRST_QUERIES * (width + options.heads)

    def step(self, embedded: torch.Tensor, state: torch.Tensor, context: int) -> Tensors:
        tokens, width = self.project(embedded), self.options.hidden
        batch, cut = tokens.shape[0], self.past * width
        long, sums = self._long_memory(tokens, state[:, cut:])
        recent = torch.cat([state[:, :cut].reshape(batch, self.past, width), tokens], 1)
        rows = torch.arange(context, tokens.shape[1], device=tokens.device)
        working = recent[:, rows[:, None] + torch.arange(self.past + 1, device=tokens.device)]
        working, long = working.flatten(0, 1), long[:, context:].flatten(0, 1)
        memory = self.compress(self.second_queries.expand(long.shape[0], -1, -1), long)
        queries = nn.functional.pad(working, (0, 0, 0, HORIZONS)) + self.positions
        mask = nn.Transformer.generate_square_subsequent_mask(len(self.positions), tokens.device)
        decoded = self.decode(queries, memory, mask, tgt_is_causal=False)
        decoded = decoded[:, self.past :].reshape(batch, -1, 1 + HORIZONS, width)
        return {
            "hidden": torch.cat([torch.zeros_like(tokens[:, :context]), decoded[:, :, 0]], 1),
            "logits": self.classify(decoded[:, :, 1:]),
            "next": torch.cat([recent[:, -self.past :].flatten(1), sums], 1),
        }

    def _long_memory(
        self, tokens: torch.Tensor, sums: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """[B, T, queries, width]: each query's attention over all rows so far."""
        batch, heads, width = tokens.shape[0], self.options.heads, self.options.hidden
        each, size = FIRST_QUERIES * heads, width // heads
        weights = (LARGEST_LOGIT * (self.scores(tokens) / LARGEST_LOGIT).tanh()).exp()
        values = self.values(tokens).reshape(batch, -1, heads, size).transpose(1, 2)
        values = values.repeat(1, FIRST_QUERIES, 1, 1).flatten(0, 1)
        changes, sums = remove_running_mean(
            values,
            weights.transpose(1, 2).flatten(0, 1),
            sums.reshape(batch * each, size + 1),
            self.options.long_memory_s / ROW_S,
        )
        means = (values - changes).reshape(batch, each, -1, size).transpose(1, 2)
        attended = means.reshape(batch, -1, FIRST_QUERIES, width) + self.first_queries
        return attended, sums.reshape(batch, each * (size + 1))
