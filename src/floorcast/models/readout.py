"""A fixed read-out of wide states: a few linear and quadratic functions, less their running means.

`floorcast.models.ridge` fits it. One copy is fitted on all the training recordings, and one
without each fold, so that what reads the evidence can train on evidence of unseen recordings.
"""

import torch
from torch import nn

FOLDS = 4
ALL = FOLDS  # the index of the copy that saw every fold
FORMS, FORM_RANK = 3, 4
FORM_SPAN = 32  # rows
CLIP = 8.0  # standard deviations
FORM_CLIP = 4.0


def remove_running_mean(
    values: torch.Tensor, valid: torch.Tensor, sums: torch.Tensor, span: torch.Tensor | float
) -> tuple[torch.Tensor, torch.Tensor]:
    """[B, T, C] less their exponential mean over the valid rows so far.

    `sums`, [B, C + 1], carries the decayed sums and their weight from block to block.
    """
    steps = torch.ones_like(valid[0]).cumsum(0)
    lags = steps[:, None] - steps
    kernel = (-lags.abs() / span).clamp(min=-60).exp() * (lags >= 0)
    weighted = torch.cat([values, torch.ones_like(values[..., :1])], -1) * valid[..., None]
    carried = (-steps / span).clamp(min=-60).exp()[:, None] * sums[:, None]
    total = kernel @ weighted + carried
    return values - total[..., :-1] / total[..., -1:].clamp(min=1e-6), total[:, -1]


class Readout(nn.Module):
    centre: torch.Tensor
    scale: torch.Tensor
    linear: torch.Tensor
    span: torch.Tensor  # of the mean that the linear part loses, in rows; 0 for none
    penalty: torch.Tensor
    directions: torch.Tensor
    curvatures: torch.Tensor
    form_mix: torch.Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.size, self.width = size, width
        for name, shape in {
            "centre": (size,),
            "scale": (size,),
            "linear": (FOLDS + 1, size, width),
            "span": (),
            "penalty": (),
            "directions": (FOLDS + 1, size, FORMS * FORM_RANK),
            "curvatures": (FOLDS + 1, FORMS * FORM_RANK),
            "form_mix": (FORMS, width),
        }.items():
            self.register_buffer(name, torch.zeros(shape))

    @staticmethod
    def state_width(width: int) -> int:
        return width + 1 + FORMS * FORM_RANK + 1

    def standardise(self, states: torch.Tensor) -> torch.Tensor:
        return ((states - self.centre) * self.scale).clamp(-CLIP, CLIP)

    def forms(self, projected: torch.Tensor, copy: int) -> torch.Tensor:
        squares = (projected.clamp(-FORM_CLIP, FORM_CLIP) ** 2 - 1) * self.curvatures[copy]
        return torch.stack([part.sum(-1) for part in squares.split(FORM_RANK, -1)], -1)

    def forward(
        self, states: torch.Tensor, valid: torch.Tensor, sums: torch.Tensor, copy: int = ALL
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """[B, T, size] to [B, T, width], which is zero where a row is not valid."""
        states, cut = self.standardise(states), self.width + 1
        linear = states @ self.linear[copy]
        changes, first = remove_running_mean(linear, valid, sums[:, :cut], self.span.clamp(min=1))
        projected, second = remove_running_mean(
            states @ self.directions[copy], valid, sums[:, cut:], FORM_SPAN
        )
        evidence = torch.where(self.span > 0, changes, linear)
        evidence = evidence + self.forms(projected, copy) @ self.form_mix
        return evidence * valid[..., None], torch.cat([first, second], -1)
