"""The voice activity detector: from two channels of log-mel, who speaks at each tick.

One network hears each channel with the other as its partner. It aligns the partner in time and
compares the two, which is how it tells a speaker from cross-talk and echo.
"""

import numpy as np
import torch
from torch import nn

from floorcast.frontend.logmel import BANDS
from floorcast.models.branches._base import Tensors
from floorcast.models.recurrent import Recurrent
from floorcast.settings import Settings
from floorcast.timeline.rows import TICKS
from floorcast.voice.train.networks.averages import moving_average

LAGS = 19  # the partner's sound is looked for up to 360 ms late
PAST = LAGS + 1  # frames kept; the oldest lag needs two before it
FINE_BANDS = 40  # those narrow enough to show harmonics
LAG_MEMORY_TICKS = 300
LASTING_SHARPNESS, INSTANT_SHARPNESS = 60, 10  # how strongly each likeness picks a lag


class DetectorOptions(Settings):
    channels: tuple[int, int, int] = (16, 32, 32)
    width: int = 128


def ripple_filter() -> torch.Tensor:
    """[64, 64]: each band less the mean of those near it, which leaves the harmonics."""
    near = (torch.arange(BANDS)[:, None] - torch.arange(BANDS)).abs() <= 3
    return torch.eye(BANDS) - near / near.sum(0)


class PartnerAlignment(nn.Module):
    """Finds the lag at which the partner looks most like this channel, over the last seconds."""

    signature: torch.Tensor
    by_lag: torch.Tensor
    by_frame: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("signature", 2 * ripple_filter()[:, :FINE_BANDS], persistent=False)
        # A row's ten ticks are compared with one window of frames; these pick each tick's lags.
        window = TICKS + LAGS - 1
        tick, lag = torch.meshgrid(torch.arange(TICKS), torch.arange(LAGS), indexing="ij")
        by_lag = (tick * window + tick + LAGS - 1 - lag).flatten()
        by_frame = torch.full((TICKS * window,), TICKS * LAGS)
        by_frame[by_lag] = torch.arange(TICKS * LAGS)
        self.register_buffer("by_lag", by_lag, persistent=False)
        self.register_buffer("by_frame", by_frame, persistent=False)

    def forward(
        self, own: torch.Tensor, partner: torch.Tensor, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Frames are [N, PAST + T, 64]. Gives the aligned partner, [N, T, 4] cues and memory."""
        count, window = own.shape[0], TICKS + LAGS - 1
        mine = self._signature(own[:, PAST - 2 :]).reshape(count, -1, TICKS, BANDS + FINE_BANDS)
        rows = torch.arange(mine.shape[1], device=own.device)
        frames = rows[:, None] * TICKS + torch.arange(window, device=own.device)
        likeness = mine @ self._signature(partner)[:, frames].transpose(2, 3)
        likeness = likeness.flatten(2)[:, :, self.by_lag].reshape(count, -1, LAGS).float()
        lasting = moving_average(likeness, memory, LAG_MEMORY_TICKS)
        weights = (LASTING_SHARPNESS * lasting + INSTANT_SHARPNESS * likeness).softmax(-1)
        by_row = nn.functional.pad(weights.reshape(count, -1, TICKS * LAGS), (0, 1))
        aligned = by_row[:, :, self.by_frame].reshape(count, -1, TICKS, window)
        aligned = aligned @ partner[:, frames + 2]
        cues = [
            3 * (weights * likeness).sum(-1),
            3 * likeness.amax(-1),
            10 * lasting.amax(-1),
            weights[..., 0],
        ]
        return aligned.flatten(1, 2), torch.stack(cues, -1), lasting[:, -1]

    def _signature(self, mel: torch.Tensor) -> torch.Tensor:
        """Harmonics and change, which survive a room and a loudspeaker better than the spectrum."""
        parts = torch.cat([mel[:, 2:] @ self.signature, mel[:, 2:] - mel[:, :-2]], dim=-1)
        return parts / (parts.square().sum(-1, keepdim=True) + 1).sqrt()


class VoiceActivityDetector(nn.Module):
    def __init__(self, options: DetectorOptions) -> None:
        super().__init__()
        first, second, third = options.channels
        width = options.width
        self.align = PartnerAlignment()
        self.spectrum = nn.Sequential(
            *_across_bands(6, first, 5),
            *_across_bands(first, second, 5),
            *_across_bands(second, third, 3),
        )
        self.embed = nn.Sequential(
            nn.Linear(third * BANDS // 8 + 7, width), nn.LayerNorm(width), nn.ReLU()
        )
        self.recurrent = Recurrent(width, width)
        self.speech = nn.Linear(2 * width, 1)
        self.state_shapes = {"past": (2, PAST, BANDS), "lags": (2, LAGS), "speech": (2, 2 * width)}

    def forward(
        self, mel: torch.Tensor, state: Tensors | None = None, alone: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, Tensors]:
        """`mel` is [B, 2, rows, 10, 64], in bels above silence; at most a minute at a time.

        Gives [B, 2, rows, 10] logits of speech, and the next state.
        In training, `alone` is [B]: hear each channel as if the other were silent.
        """
        batch = mel.shape[0]
        state = state or {k: mel.new_zeros(batch, *shape) for k, shape in self.state_shapes.items()}
        frames = torch.cat([state["past"], mel.flatten(2, 3)], dim=2)
        partner = torch.cat([frames[:, 1:], frames[:, :1]], dim=1)
        if alone is not None:
            partner = partner * (1 - alone)[:, None, None, None]
        own, partner = frames.flatten(0, 1), partner.flatten(0, 1)
        aligned, cues, lags = self.align(own, partner, state["lags"].flatten(0, 1))
        now, beside = own[:, PAST:], partner[:, PAST:]
        levels = [frame.mean(-1, keepdim=True) for frame in (now, beside, aligned)]
        planes = [
            now - levels[0],
            now / 3 - 1,
            now - own[:, PAST - 1 : -1],
            now - own[:, PAST - 3 : -3],
            (now - aligned) / 2,
            (now - beside) / 2,
        ]
        spectrum = self.spectrum(
            torch.stack(planes, dim=-1).permute(0, 3, 1, 2)
        )  # channels last: fast
        spectrum = spectrum.permute(0, 2, 3, 1).flatten(2)
        embedded = self.embed(torch.cat([spectrum, cues, torch.cat(levels, -1) / 2 - 1], dim=-1))
        remembered, speech_state = self.recurrent(embedded, state["speech"].flatten(0, 1))
        speech = self.speech(torch.cat([embedded, remembered], dim=-1))
        after = {"lags": lags, "speech": speech_state}
        after = {k: v.reshape(batch, *self.state_shapes[k]) for k, v in after.items()}
        return speech.reshape(batch, 2, -1, TICKS), {"past": frames[:, :, -PAST:]} | after


def _across_bands(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, 2), (0, kernel // 2), bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


@torch.no_grad()
def detect_in_scenes(
    detector: VoiceActivityDetector, mel: np.ndarray, scene_rows: int
) -> np.ndarray:
    """[T, 2, 10, 64] of consecutive scenes, each taken afresh, to [T, 10, 2] probabilities."""
    padded = np.pad(mel.astype(np.float32), [(0, -len(mel) % scene_rows), (0, 0), (0, 0), (0, 0)])
    scenes = torch.as_tensor(padded).unflatten(0, (-1, scene_rows)).transpose(1, 2)
    device = next(detector.parameters()).device
    speech = torch.cat([detector(part.to(device))[0] for part in scenes.split(4)])
    return speech.sigmoid().permute(0, 2, 3, 1).flatten(0, 1)[: len(mel)].cpu().numpy()
