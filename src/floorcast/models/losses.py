"""Training losses."""

import torch
from torch.nn import functional


def multiclass_cross_entropy(
    logits: torch.Tensor, classes: torch.Tensor, counted: torch.Tensor
) -> torch.Tensor:
    """LSTR's MCE on one-hot targets: the mean over counted (row, horizon) pairs, unweighted."""
    by_class = logits.float().movedim(-1, 0).contiguous()  # over a short last axis it is slow
    losses = -by_class.log_softmax(0).gather(0, classes[None])[0]
    return (losses * counted).sum() / counted.sum().clamp(min=1)


def weighted_binary_cross_entropy(
    logits: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * weights).sum() / weights.sum().clamp(min=1)
