"""Loudness, pitch and timbre at each tick, against the speaker's own recent speech.

Taking the speaker and the channel out lets a network trained on few voices carry over to others.
"""

import numpy as np
import torch
from torch import nn

from floorcast.frontend.logmel import BANDS, log_mel
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.models.branches._base import Tensors
from floorcast.voice.train.networks.averages import moving_average
from floorcast.voice.train.networks.voice_activity import ripple_filter

TELEPHONE, HARMONIC = slice(2, 48), slice(3, 36)  # bands below 3.4 kHz; those that resolve pitch
PITCHES_HZ = np.geomspace(70, 420, 64)
MEMORY_TICKS = 200
PAST = 2
_KEPT = TELEPHONE.stop - TELEPHONE.start
SIZE = _KEPT + 10


class ProsodicCues(nn.Module):
    ripple: torch.Tensor
    combs: torch.Tensor
    places: torch.Tensor
    gradient: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        ripple = ripple_filter()[:, HARMONIC]
        combs = nn.functional.normalize(_harmonic_spectra() @ ripple, dim=1).T
        for name, constant in [
            ("ripple", ripple),
            ("combs", combs),
            ("places", torch.linspace(-1, 1, len(PITCHES_HZ))[:, None]),
            ("gradient", torch.gradient(torch.eye(len(PITCHES_HZ)), dim=1)[0]),
        ]:
            self.register_buffer(name, constant, persistent=False)
        self.state_shapes = {"frames": (PAST, BANDS), "usual": (_KEPT + 3,)}

    def forward(
        self, mel: torch.Tensor, speech: torch.Tensor, state: Tensors
    ) -> tuple[torch.Tensor, Tensors]:
        """[B, ticks, 64] bels above silence and [B, ticks, 1] activity to [B, ticks, SIZE]."""
        frames = torch.cat([state["frames"], mel], dim=1)
        bands = frames[..., TELEPHONE]
        levels = (bands * np.log(10)).exp().mean(-1, keepdim=True).log() / np.log(10)
        ripple = frames @ self.ripple
        ripple = ripple / (ripple.square().sum(-1, keepdim=True) + 0.5).sqrt()
        fits = ripple @ self.combs
        fit, level = fits[:, PAST:], levels[:, PAST:]
        periodic = fit.amax(-1, keepdim=True)
        voiced = (12 * (periodic - 0.45)).sigmoid() * speech
        chosen = (20 * fit).softmax(-1)

        present = torch.cat([level, chosen @ self.places, bands[:, PAST:]], dim=-1)
        sums = torch.cat([present * voiced, voiced], dim=-1)
        sums = moving_average(sums, state["usual"], MEMORY_TICKS)
        usual = (sums[..., :-1] + 1e-3 * present) / (sums[..., -1:] + 1e-3)
        loudness, pitch, timbre = (present - usual).split([1, 1, _KEPT], dim=-1)
        audible = (3 * (loudness + 1.7)).sigmoid() * speech
        voiced = voiced * audible

        # How far the best-fitting comb has moved, which octave errors do not disturb.
        glide = (chosen * ((fit - fits[:, 1:-1]) @ self.gradient)).sum(-1, keepdim=True)
        cues = [
            2 * periodic,
            2 * (ripple[:, PAST:] * ripple[:, :-PAST]).sum(-1, keepdim=True),
            2 * (bands[:, PAST:] - bands[:, :-PAST]).abs().mean(-1, keepdim=True),
            2 * (level - levels[:, 1:-1]).clamp(-1, 1),
            timbre.clamp(min=-3),
        ]
        melody = torch.cat([4 * pitch, 20 * glide], dim=-1).clamp(-2, 2) * voiced
        parts = [loudness.clamp(-3, 2) + 1, speech, audible, voiced, melody]
        after = {"frames": frames[:, -PAST:], "usual": sums[:, -1]}
        return torch.cat([*parts, torch.cat(cues, dim=-1) * audible], dim=-1), after


def _harmonic_spectra() -> torch.Tensor:
    """[pitches, 64] log-mel of even buzzes, with 20 dB between a harmonic and the gaps."""
    turns = 2 * np.pi * np.arange(ROW_SAMPLES) / RATE
    buzzes = [
        sum(np.sin(hertz * n * turns + n * n) for n in range(1, int(3000 / hertz)))
        for hertz in PITCHES_HZ
    ]
    power = (10 ** log_mel(np.array(buzzes, np.float32))[:, 0, 3:]).mean(axis=1)
    return torch.as_tensor(np.log10(power + 0.01 * power.max(axis=1, keepdims=True))).float()
