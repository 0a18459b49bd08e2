"""wav2vec2's convolutional encoder, made causal: `values`, [rows, 5120].

A row has ten 512-wide frames, the last of which ends at the cutoff. The stock model normalises
the waveform, and its first layer's channels, over the whole recording. Here both use running
statistics of the sound up to each row's cutoff. The transformer looks ahead, and is not used.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from transformers import Wav2Vec2Model

from floorcast.errors import FloorcastError
from floorcast.features._pretrained import PretrainedExtractor, PretrainedOptions, load_weights
from floorcast.frontend.media_rows import MediaRows
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import ROW_S

WAVE_EPSILON = 1e-7  # as in wav2vec2's own preprocessing
CPU_ROWS = 4  # at a time, so that a layer's output stays in the cache


class Options(PretrainedOptions):
    model: str = "facebook/wav2vec2-base-960h"
    precision: Literal["float32"] = "float32"
    memory_s: float = Field(30, ge=ROW_S)  # of the running statistics


@dataclass
class State:
    before: np.ndarray  # the samples that a row's first frame needs from the row before
    moments: np.ndarray  # the running mean of p p', where p is a first-layer patch and a 1
    rows: int = 0


class Extractor(PretrainedExtractor):
    Options = Options
    hears = "sound"

    def load(self) -> Any:
        # These settings leave out the transformer's layers, and a tensor for pretraining alone.
        unused = {"num_hidden_layers": 0, "mask_time_prob": 0.0, "mask_feature_prob": 0.0}
        model = load_weights(Wav2Vec2Model, self.options.model, self.dtype, **unused)
        kernels, strides = model.config.conv_kernel, model.config.conv_stride
        hop = math.prod(strides)
        span = 1 + sum((k - 1) * math.prod(strides[:i]) for i, k in enumerate(kernels))
        if ROW_SAMPLES % hop or span < hop:
            raise FloorcastError(
                f"{self.options.model}: frames {hop} samples apart do not fit a row"
            )
        self.overlap, self.kernel, self.stride = span - hop, kernels[0], strides[0]
        layers = model.feature_extractor.conv_layers
        return torch.nn.ModuleList([*layers, model.feature_projection.layer_norm])

    def new_state(self) -> State:
        return State(np.zeros(self.overlap, np.float32), np.zeros((self.kernel + 1,) * 2))

    @torch.inference_mode()
    def step(self, media: MediaRows, state: State) -> Arrays:
        sound = np.concatenate([state.before, media.sound.mean(axis=0)])
        state.before = sound[len(sound) - self.overlap :].copy()
        windows = sliding_window_view(sound, ROW_SAMPLES + self.overlap)[::ROW_SAMPLES]
        patches = sliding_window_view(windows, self.kernel, axis=1)[:, :: self.stride]
        moments = np.stack([self._remember(row, state) for row in patches])
        size = CPU_ROWS if self.device.type == "cpu" else len(patches)
        values = [
            self._encode(patches[start : start + size], moments[start : start + size])
            for start in range(0, len(patches), size)
        ]
        return {"values": torch.cat(values).flatten(1).half().cpu().numpy()}

    def _remember(self, patches: np.ndarray, state: State) -> np.ndarray:
        """A plain mean of the rows so far, until there are enough to start forgetting."""
        extended = np.column_stack([patches, np.ones(len(patches))])
        state.rows += 1
        share = max(1 / state.rows, ROW_S / self.options.memory_s)
        state.moments = (1 - share) * state.moments + share * extended.T @ extended / len(patches)
        return state.moments

    def _encode(self, patches: np.ndarray, moments: np.ndarray) -> torch.Tensor:
        """[rows, positions, kernel] patches to [rows, frames, width]."""
        first, *layers, norm = self.model
        # The first layer is linear, so its channels' statistics follow from the patches' own.
        mean = moments[:, -1, :-1]
        covariance = moments[:, :-1, :-1] - mean[:, :, None] * mean[:, None]
        power = np.diagonal(moments, axis1=1, axis2=2)[:, :-1].mean(axis=1)
        level = mean.mean(axis=1)[:, None, None]
        spread = np.maximum(power[:, None, None] - level**2, 0) + WAVE_EPSILON
        weight = first.conv.weight[:, 0]

        def tensor(array: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(array).to(self.device, torch.float32)

        if isinstance(first.layer_norm, torch.nn.GroupNorm):
            filters = weight.double().cpu().numpy()
            variance = ((filters @ (covariance / spread)) * filters).sum(axis=2).clip(0)
            gain = first.layer_norm.weight * tensor(variance + first.layer_norm.eps).rsqrt()
            centred = tensor((patches - mean[:, None]) / np.sqrt(spread))
            hidden = centred @ (weight.T * gain[:, None]) + first.layer_norm.bias
        else:  # a layer norm sees one position at a time
            scaled = tensor((patches - level) / np.sqrt(spread))
            hidden = first.layer_norm(torch.nn.functional.linear(scaled, weight, first.conv.bias))
        hidden = first.activation(hidden).transpose(1, 2)
        for layer in layers:
            hidden = layer(hidden)
        return norm(hidden.transpose(1, 2))
