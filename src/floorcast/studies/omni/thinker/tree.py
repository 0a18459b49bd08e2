"""One pass through the thinker's language model for all the rows of a chunk.

The windows of a chunk's rows share a trunk: the prompt, the whole chunks and the tail's frame
pairs. Each row's own sound is a branch that sees only as much of the trunk as its window holds.
"""

import itertools
from typing import Any

import torch

from floorcast.studies.omni.thinker.blocks import attend, gated_mlp, rms_norm, rotate, rotation
from floorcast.studies.omni.thinker.layout import CHUNK_ROWS, ROW_TOKENS, Layout


class Tree:
    """For the rows at `phases` after `wholes` whole chunks, which must have the same opening."""

    def __init__(self, decoder: Any, layout: Layout, wholes: int, phases: range) -> None:
        self.decoder, device, dtype = decoder, decoder.device, decoder.dtype
        self.layers = layout.layers
        windows = [wholes * CHUNK_ROWS + phase for phase in phases]
        lengths = [phase * ROW_TOKENS for phase in phases]
        shared = [len(layout.ids(rows)) - n for rows, n in zip(windows, lengths, strict=True)]
        self.trunk = shared[-1]
        self.opening = decoder.embed_tokens(
            torch.tensor(layout.opening(windows[-1]), device=device)
        )
        self.ends = (torch.tensor(lengths).cumsum(0) - 1).to(device)

        # Positions follow time, so a shorter tail has the first positions of the longest.
        longest = layout.positions(windows[-1])
        branches = [longest[:, self.trunk : self.trunk + length] for length in lengths]
        positions = torch.cat([longest[:, : self.trunk], *branches], dim=1).to(device)
        cos, sin = decoder.rotary_emb(self.opening, positions[:, None])
        self.angles = rotation(cos[0], sin[0], dtype)

        sees_trunk = [
            (torch.arange(self.trunk) < count).expand(length, -1)
            for count, length in zip(shared, lengths, strict=True)
        ]
        sees_own = torch.block_diag(*(torch.ones(n, n, dtype=torch.bool).tril() for n in lengths))
        sees = torch.cat([torch.cat(sees_trunk), sees_own], dim=1)
        groups = decoder.layers[0].self_attn.num_key_value_groups
        sees = sees.to(device).repeat_interleave(groups, dim=0)
        self.mask = torch.where(sees, 0, -torch.inf).to(dtype)

    def __call__(self, media: list[torch.Tensor]) -> torch.Tensor:
        """The trunk's media and then the branches, [chunks, tokens, width] each.

        Gives [chunks, phases, 4, width]: the last four hidden states at the end of each branch.
        """
        hidden = torch.cat([self.opening.expand(len(media[0]), -1, -1), *media], dim=1)
        states = [hidden[:, self.trunk + self.ends]]
        for layer, following in itertools.zip_longest(self.decoder.layers, self.decoder.layers[1:]):
            # Of the last layer's output, only the branches are read.
            skipped = 0 if following else self.trunk
            normed = rms_norm(layer.input_layernorm, hidden)
            hidden = hidden[:, skipped:] + self._attention(layer.self_attn, normed, skipped)
            hidden += gated_mlp(layer.mlp, rms_norm(layer.post_attention_layernorm, hidden))
            states.append(hidden[:, self.trunk - skipped :][:, self.ends])
        states[-1] = self.decoder.norm(states[-1])
        return torch.stack(states[-self.layers :], dim=2)

    def _attention(self, attention: Any, normed: torch.Tensor, skipped: int) -> torch.Tensor:
        heads, trunk = (-1, attention.head_dim), self.trunk
        query = attention.q_proj(normed[:, skipped:]).unflatten(-1, heads)
        query = rotate(query, self.angles[:, skipped:])
        key = rotate(attention.k_proj(normed).unflatten(-1, heads), self.angles)
        value = attention.v_proj(normed).unflatten(-1, heads)

        # Heads that share their keys are laid along the tokens, so that no key is copied.
        groups = (key.shape[2], attention.num_key_value_groups)
        branches = query[:, trunk - skipped :].unflatten(2, groups).transpose(2, 3).flatten(1, 2)
        branches = attend(branches, key, value, attn_mask=self.mask)
        parts = [branches.unflatten(1, (-1, groups[1])).transpose(2, 3).flatten(2)]
        if not skipped:
            shared = (tensor[:, :trunk] for tensor in (query, key, value))
            parts.insert(0, attend(*shared, is_causal=True, enable_gqa=True).flatten(2))
        return attention.o_proj(torch.cat(parts, dim=1))
