"""A moving average in a form that is fast to train and that ONNX can express."""

import torch


def moving_average(values: torch.Tensor, before: torch.Tensor, span: int) -> torch.Tensor:
    """[B, T, n] exponential averages over `span` steps, which go on from `before`, [B, n].

    T must stay under 80 spans, or float32 overflows.
    """
    growth = (torch.ones_like(values[:1, :, :1]).cumsum(1) / span).exp()
    return (before[:, None] + (values * growth).cumsum(1) / span) / growth
