"""Whisper's encoder over the past few seconds: `states` [rows, layers, width], `phase`, `valid`.

Each row is one pass over a window that ends at its cutoff, with silence before the stretch's
start. The log-mel's floor comes from that window alone, and the window is not padded to 30 s. A
state is the mean of a layer's last frames. Every row is computed alike, so `phase` is always 1.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch.nn.functional import gelu
from transformers import AutoConfig, WhisperModel
from transformers.audio_utils import mel_filter_bank

from floorcast.errors import FloorcastError
from floorcast.features._pretrained import (
    PretrainedExtractor,
    PretrainedOptions,
    load_pretrained,
    load_weights,
)
from floorcast.frontend.media_rows import MediaRows
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import ROW_S

FFT, HOP = 400, 160  # Whisper's log-mel
MELS_PER_ROW = ROW_SAMPLES // HOP
FRAMES_PER_ROW = MELS_PER_ROW // 2  # the encoder's frames are 20 ms apart
RANGE_BELS = 8
CPU_FRAMES, GPU_FRAMES = 1600, 51_200  # in one pass


class WhisperOptions(PretrainedOptions):
    model: str = "openai/whisper-tiny"
    window_s: float = Field(default=2, ge=ROW_S, le=30, multiple_of=ROW_S)
    layers: PositiveInt = 4  # the last ones
    frames: int = Field(default=10, ge=1, le=FRAMES_PER_ROW)  # the last ones, which are averaged
    batch: PositiveInt | None = Field(default=None, exclude=True)  # windows in one pass


class Extractor(PretrainedExtractor):
    Options = WhisperOptions
    options: WhisperOptions
    hears = "sound"
    block_rows = 512

    def __init__(self, options: WhisperOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.window_rows = round(options.window_s / ROW_S)
        frames = CPU_FRAMES if self.device.type == "cpu" else GPU_FRAMES
        self.batch = options.batch or max(1, frames // (self.window_rows * FRAMES_PER_ROW))
        bins = self.model.config.num_mel_bins
        filters = mel_filter_bank(1 + FFT // 2, bins, 0, RATE / 2, RATE, "slaney", "slaney")
        self.filters = torch.from_numpy(filters.T).to(self.device, torch.float32)
        self.taper = torch.hann_window(FFT, device=self.device)

    def load(self) -> Any:
        name, options = self.options.model, self.options
        config = load_pretrained(AutoConfig, name)
        if config.model_type != "whisper":
            raise FloorcastError(f"{name} is a {config.model_type} model, not Whisper")
        if options.layers > config.encoder_layers:
            raise FloorcastError(f"{name} has {config.encoder_layers} layers; lower `layers`")
        longest_s = config.max_source_positions // FRAMES_PER_ROW * ROW_S
        if options.window_s > longest_s + ROW_S / 2:
            raise FloorcastError(f"{name} hears at most {longest_s:g} s; lower `window_s`")
        config.decoder_layers = 0
        return load_weights(WhisperModel, name, self.dtype, config=config).encoder

    def new_state(self) -> dict[str, torch.Tensor]:
        """What the next row needs of the past: a few samples, and its window's earlier frames."""
        sound = torch.zeros(FFT - HOP, device=self.device)
        silence = self._log_mel(torch.zeros(FFT, device=self.device))
        return {"sound": sound, "mel": silence.repeat(1, (self.window_rows - 1) * MELS_PER_ROW)}

    @torch.inference_mode()
    def step(self, media: MediaRows, state: dict[str, torch.Tensor]) -> Arrays:
        rows, mono = len(media), media.sound.mean(axis=0, dtype=np.float32)
        with self.enough_memory():
            sound = torch.cat([state["sound"], torch.from_numpy(mono).to(self.device)])
            mel = torch.cat([state["mel"], self._log_mel(sound)], dim=1)
            state["sound"] = sound[rows * ROW_SAMPLES :].clone()
            state["mel"] = mel[:, rows * MELS_PER_ROW :].clone()
            windows = mel.unfold(1, self.window_rows * MELS_PER_ROW, MELS_PER_ROW).transpose(0, 1)
            states = torch.cat([self._encode(batch) for batch in windows.split(self.batch)])
        phase, valid = np.ones(rows, np.int8), np.ones(rows, bool)
        return {"states": self.stored(states), "phase": phase, "valid": valid}

    def _log_mel(self, sound: torch.Tensor) -> torch.Tensor:
        """[bins, frames]. Whisper centres its frames; these end at their time instead."""
        spectra = torch.stft(sound, FFT, HOP, window=self.taper, center=False, return_complex=True)
        return (self.filters @ spectra.abs().square()).clamp(min=1e-10).log10()

    def _encode(self, mel: torch.Tensor) -> torch.Tensor:
        """[windows, bins, frames] to [windows, layers, width]."""
        encoder, frames = self.model, self.options.frames
        mel = (mel.maximum(mel.amax(dim=(1, 2), keepdim=True) - RANGE_BELS) + 4) / 4
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(self.dtype))))).transpose(1, 2)
        hidden = hidden.contiguous() + encoder.embed_positions.weight[: hidden.shape[1]]
        tails = []
        for layer in encoder.layers[:-1]:
            hidden = layer(hidden, None)
            tails.append(hidden[:, -frames:])
        tails.append(encoder.layer_norm(_last_frames(encoder.layers[-1], hidden, frames)))
        return torch.stack(tails[-self.options.layers :], dim=1).mean(dim=2)


def _last_frames(layer: Any, hidden: torch.Tensor, frames: int) -> torch.Tensor:
    """A layer's output for the last frames alone, at a fraction of the whole layer's cost."""
    normed = layer.self_attn_layer_norm(hidden)
    tail = hidden[:, -frames:] + layer.self_attn(normed[:, -frames:], key_value_states=normed)[0]
    return tail + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(tail))))
