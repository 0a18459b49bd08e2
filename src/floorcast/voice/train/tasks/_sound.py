"""What the tasks that train on rendered sound have in common."""

import torch
from torch.nn import functional

from floorcast.frontend.logmel import BANDS
from floorcast.voice.train.tasks._perceiver import PerceiverTask


class SoundTask(PerceiverTask):
    note = "synthetic"


def vary(mel: torch.Tensor) -> torch.Tensor:
    """[B, channels, rows, 10, 64] at another level, microphone and pitch: new in each epoch."""
    batch, channels, device = *mel.shape[:2], mel.device
    bands = torch.arange(BANDS, device=device)
    source = (bands * (1 + 0.04 * torch.randn(batch, 1, device=device))).clamp(0, BANDS - 1)
    warp = (1 - (bands[:, None] - source[:, None]).abs()).clamp(min=0)
    knots = 0.25 * torch.randn(batch, channels, 6, device=device)
    bels = functional.interpolate(knots, BANDS, mode="linear", align_corners=True)
    bels = bels + 0.4 * torch.randn(batch, 1, 1, device=device)
    power = (10**mel - 1) @ warp[:, None, None]
    return (1 + power * 10 ** bels[:, :, None, None]).log10()
