"""Whisper's encoder on a short window of samples, written so that it exports and quantises well."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from floorcast.frontend.resample import RATE

FFT, HOP = 400, 160
LAST_FRAMES, SILENT_FRAMES = 28, 4  # of 20 ms: a state is the mean of those last, but for these
KEPT_LAYERS = 3


class SpeechEncoder(nn.Module):
    """[1, samples] to [1, layers * width]. Nothing is padded, and the level plays no part."""

    transform: torch.Tensor
    filters: torch.Tensor

    def __init__(self, encoder: Any, samples: int) -> None:
        super().__init__()
        self.encoder, self.frames = encoder, samples // (2 * HOP)
        waves = torch.fft.rfft(torch.diag(torch.hann_window(FFT))).T
        self.register_buffer("transform", torch.cat([waves.real, waves.imag])[:, None])
        bands = encoder.config.num_mel_bins
        filters = mel_filter_bank(len(waves), bands, 0, RATE // 2, RATE, "slaney", "slaney")
        self.register_buffer("filters", torch.tensor(filters.T[..., None]).float())

    def log_mel(self, sound: torch.Tensor) -> torch.Tensor:
        """Whisper's, with the loudest band set to the level that is usual in speech."""
        parts = functional.conv1d(sound[:, None], self.transform, stride=HOP, padding=FFT // 2)
        real, imaginary = parts[..., :-1].square().split(FFT // 2 + 1, 1)
        bels = functional.conv1d(real + imaginary, self.filters).clamp(min=1e-12).log10()
        return ((bels - bels.amax((1, 2), keepdim=True)).clamp(min=-8) + 5) / 4

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        encoder = self.encoder
        first = functional.gelu(encoder.conv1(self.log_mel(sound)))[0].T
        # As a matrix product, the strided convolution is quantised with the rest.
        taps = [functional.pad(first, (0, 0, 1, 0))[:-1:2], first[::2], first[1::2]]
        weight = encoder.conv2.weight.permute(2, 1, 0).flatten(0, 1)
        hidden = functional.gelu(torch.cat(taps, 1)[None] @ weight + encoder.conv2.bias)
        hidden, kept = hidden + encoder.embed_positions.weight[: self.frames].clone(), []
        for layer in encoder.layers:
            hidden = _layer(layer, hidden, LAST_FRAMES if layer is encoder.layers[-1] else 0)
            last = functional.layer_norm(hidden[:, -LAST_FRAMES:], (encoder.config.d_model,))
            kept.append(last[:, :-SILENT_FRAMES].mean(1))
        return torch.cat(kept[-KEPT_LAYERS:], 1)


def _layer(layer: Any, hidden: torch.Tensor, last: int) -> torch.Tensor:
    """With `last`, only so many final frames are computed."""
    attention, normal = layer.self_attn, layer.self_attn_layer_norm(hidden)

    def heads(values: torch.Tensor) -> torch.Tensor:
        return values.reshape(-1, attention.num_heads, attention.head_dim).transpose(0, 1)

    queries = heads(attention.q_proj(normal[:, -last:]) * attention.head_dim**-0.5)
    weights = (queries @ heads(attention.k_proj(normal)).transpose(1, 2)).softmax(-1)
    mixed = (weights @ heads(attention.v_proj(normal))).transpose(0, 1).flatten(1)[None]
    hidden = hidden[:, -last:] + attention.out_proj(mixed)
    return hidden + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(hidden))))
