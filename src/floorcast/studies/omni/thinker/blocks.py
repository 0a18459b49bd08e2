"""Steps that the thinker's three transformers share, on its own weights and in few kernels."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional


def rms_norm(norm: Any, values: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(values, norm.weight.shape, norm.weight, norm.variance_epsilon)


def gated_mlp(mlp: Any, values: torch.Tensor) -> torch.Tensor:
    return mlp.down_proj(mlp.act_fn(mlp.gate_proj(values)).mul_(mlp.up_proj(values)))


def rotation(cos: torch.Tensor, sin: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The stock [tokens, size] angles as `rotate` takes them: [2, tokens, 1, size]."""
    first, second = sin.chunk(2, dim=-1)
    return torch.stack([cos, torch.cat([-first, second], dim=-1)])[:, :, None].to(dtype)


def rotate(heads: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    """Rotary positions for [batch, tokens, heads, size]."""
    return (heads * angles[0]).addcmul_(heads.roll(heads.shape[-1] // 2, -1), angles[1])


def attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **options: Any
) -> torch.Tensor:
    """[batch, tokens, heads, size] each, and out."""
    query, key, value = (tensor.transpose(1, 2) for tensor in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, **options).transpose(1, 2)


def attend_within(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: Sequence[int]
) -> torch.Tensor:
    """Attention inside each of consecutive segments, as [batch, tokens, heads * size].

    Neighbours of one length go into one call; the stock encoders make a call for each segment.
    """
    parts, start = [], 0
    for length, run in itertools.groupby(lengths):
        stop = start + length * len(list(run))
        segments = (t[:, start:stop].reshape(-1, length, *t.shape[2:]) for t in (query, key, value))
        parts.append(attend(*segments).reshape(len(query), stop - start, -1))
        start = stop
    return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
