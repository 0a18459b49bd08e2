"""The thinker's sound and video encoders, for many tails or frame pairs at once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import WhisperFeatureExtractor
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD
from transformers.vision_utils import get_vision_position_ids, get_vision_window_index

from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.studies.omni.thinker.blocks import (
    attend_within,
    gated_mlp,
    rms_norm,
    rotate,
    rotation,
)
from floorcast.studies.omni.thinker.layout import PAIR, ROW_MELS

ALIGNMENT = 64


class SoundEncoder:
    def __init__(self, tower: Any) -> None:
        self.tower = tower
        self.whisper = WhisperFeatureExtractor(feature_size=tower.num_mel_bins)
        self.filters = torch.tensor(self.whisper.mel_filters.T).float().to(tower.device)
        self.taper = torch.hann_window(self.whisper.n_fft, device=tower.device)

    def __call__(self, sound: torch.Tensor, phases: Sequence[int]) -> torch.Tensor:
        """[chunks, samples] to [chunks, tokens, width]: each phase's tail, one after another."""
        tower, lengths = self.tower, [phase * ROW_MELS // 2 for phase in phases]
        mels = self._log_mel(sound, phases).flatten(0, 1).to(tower.dtype)
        heard = _within(mels.shape[-1], phases, ROW_MELS, sound.device).repeat(len(sound), 1)
        hidden = functional.gelu(tower.conv1(mels * heard[:, None])) * heard[:, None]
        hidden = functional.gelu(tower.conv2(hidden)).mT.unflatten(0, (len(sound), len(phases)))
        hidden = hidden + tower.positional_embedding(hidden.shape[2]).to(hidden.dtype)
        hidden = torch.cat([hidden[:, i, :length] for i, length in enumerate(lengths)], dim=1)
        for layer in tower.layers:
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(hidden)
            query, key, value = (
                project(normed).unflatten(-1, (attention.num_heads, -1))
                for project in (attention.q_proj, attention.k_proj, attention.v_proj)
            )
            hidden += attention.out_proj(attend_within(query, key, value, lengths))
            hidden += layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
        return tower.proj(tower.ln_post((hidden[:, 0::2] + hidden[:, 1::2]) / 2))

    def _log_mel(self, sound: torch.Tensor, phases: Sequence[int]) -> torch.Tensor:
        """[chunks, phases, bands, frames]. As in the stock processor, silence follows a tail."""
        size, hop = self.whisper.n_fft, self.whisper.hop_length
        sound = functional.pad(sound, (0, size))
        tails = sound[:, None] * _within(sound.shape[1], phases, ROW_SAMPLES, sound.device)
        spectrum = torch.stft(
            tails.flatten(0, 1), size, hop, window=self.taper, return_complex=True
        )
        power = spectrum.real.square() + spectrum.imag.square()
        mels = (self.filters @ power).clamp(min=1e-10).log10()
        mels = torch.maximum(mels, mels.amax(dim=(1, 2), keepdim=True) - 8)
        return ((mels[..., : phases[-1] * ROW_MELS] + 4) / 4).unflatten(0, tails.shape[:2])


def _within(count: int, phases: Sequence[int], per_row: int, device: torch.device) -> torch.Tensor:
    """[phases, count]: which samples or frames each tail holds."""
    return torch.arange(count, device=device) < per_row * torch.tensor(phases).to(device)[:, None]


class VideoEncoder:
    def __init__(self, visual: Any, grid: tuple[int, int]) -> None:
        self.visual = visual
        merge, unit = visual.spatial_merge_size, visual.spatial_merge_unit
        shape = torch.tensor([[1, *grid]])
        order, bounds = get_vision_window_index(shape, merge, visual.window_size, visual.patch_size)
        windows = sorted(order.split((bounds.diff() // unit).tolist()), key=len)
        self.window_lengths = [unit * len(window) for window in windows]
        self.order = torch.cat(windows).to(visual.device)
        places = get_vision_position_ids(shape, merge).to(visual.device)
        places = places.unflatten(0, (-1, unit))[self.order].flatten(0, 1)
        # Its attribute's name differs between versions of transformers.
        rotary = next(child for name, child in visual.named_children() if "rotary" in name)
        cos, sin = rotary(places.float(), places)
        self.angles = rotation(cos, sin, visual.dtype)
        for block in visual.blocks:
            _align(block.mlp)

    def __call__(self, frames: torch.Tensor) -> torch.Tensor:
        """[2 * pairs, height, width, 3] bytes to [pairs, tokens, width]."""
        visual = self.visual
        patches = patchify(frames, visual).to(visual.dtype)[:, self.order].flatten(1, 2)
        hidden = functional.linear(patches, visual.patch_embed.proj.weight.flatten(1))
        for index, block in enumerate(visual.blocks):
            attention, normed = block.attn, rms_norm(block.norm1, hidden)
            query, key, value = (
                project(normed).unflatten(-1, (attention.num_heads, -1))
                for project in (attention.q, attention.k, attention.v)
            )
            query, key = rotate(query, self.angles), rotate(key, self.angles)
            whole = index in visual.fullatt_block_indexes
            lengths = [hidden.shape[1]] if whole else self.window_lengths
            hidden += attention.proj(attend_within(query, key, value, lengths))
            hidden += gated_mlp(block.mlp, rms_norm(block.norm2, hidden))
        merged = visual.merger(hidden).unflatten(0, (len(hidden), -1))
        return merged[:, self.order.argsort()]


def patchify(frames: torch.Tensor, visual: Any) -> torch.Tensor:
    """[pairs, tokens, patches of a token, values], in the stock video processor's order."""
    mean, spread = torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD]).to(frames.device)
    merge, patch = visual.spatial_merge_size, visual.patch_size
    down, across = (side // (merge * patch) for side in frames.shape[1:3])
    pixels = (frames / 255 - mean) / spread
    pixels = pixels.view(-1, PAIR, down, merge, patch, across, merge, patch, 3)
    pixels = pixels.permute(0, 2, 5, 3, 6, 8, 1, 4, 7)
    return pixels.reshape(len(pixels), down * across, merge**2, -1)


def _align(mlp: Any) -> None:
    """Widen with zeros, which changes no result: a GPU's fast kernels refuse a width of 3420."""

    def padded(tensor: torch.Tensor, *sides: int) -> nn.Parameter:
        return nn.Parameter(functional.pad(tensor, sides), requires_grad=False)

    extra = -len(mlp.up_proj.weight) % ALIGNMENT
    for linear in (mlp.gate_proj, mlp.up_proj):
        linear.weight, linear.bias = (
            padded(linear.weight, 0, 0, 0, extra),
            padded(linear.bias, 0, extra),
        )
    mlp.down_proj.weight = padded(mlp.down_proj.weight, 0, extra)
