"""The plain path: the stock thinker's forward pass on each row's own window."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import WhisperFeatureExtractor

from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.studies.omni.thinker.encoders import patchify
from floorcast.studies.omni.thinker.layout import (
    CHUNK_SAMPLES,
    LAYERS,
    PAIR,
    ROW_MELS,
    Layout,
)

Inputs = dict[str, torch.Tensor]


def plain_inputs(
    layout: Layout, sound: np.ndarray, frames: Sequence[np.ndarray], rows: Sequence[int]
) -> Inputs:
    """One batch of these rows' windows, from the mono sound and the frames of a stretch."""
    thinker, bands = layout.thinker, layout.thinker.config.audio_config.num_mel_bins
    whisper = WhisperFeatureExtractor(feature_size=bands)
    ids, positions, mels, grids = [], [], [], []
    seen: list[np.ndarray] = []
    for row in rows:
        start = layout.window_start(row)
        length = row + 1 - start
        ids.append(torch.tensor(layout.ids(length)))
        positions.append(layout.positions(length).T)
        mels.append(_log_mel(whisper, sound[start * ROW_SAMPLES : (row + 1) * ROW_SAMPLES]))
        if pairs := layout.pairs(length):
            seen += frames[layout.frames(start) :][: PAIR * pairs]
            grids.append([pairs, *layout.grid])
    inputs = {
        "input_ids": pad_sequence(ids, batch_first=True, padding_value=layout.prompt[0]),
        "position_ids": pad_sequence(positions, batch_first=True).permute(2, 0, 1),
        "input_features": pad_sequence(mels, batch_first=True).mT,
        "feature_attention_mask": pad_sequence([torch.ones(len(m)).long() for m in mels], True),
        "last_tokens": torch.tensor([len(window) - 1 for window in ids]),
    }
    if seen:
        pixels = torch.from_numpy(np.stack(seen)).to(thinker.device)
        visual = thinker.get_encoder(modality="video")
        inputs["pixel_values_videos"] = patchify(pixels, visual).flatten(0, 2)
        inputs["video_grid_thw"] = torch.tensor(grids)
    return {name: tensor.to(thinker.device) for name, tensor in inputs.items()}


@torch.inference_mode()
def plain_states(thinker: Any, inputs: Inputs, layers: int = LAYERS) -> torch.Tensor:
    """[rows, 4, width]. Padding comes after each window, where no state that is read sees it."""
    inputs = dict(inputs)
    last = inputs.pop("last_tokens")
    hidden = thinker(**inputs, output_hidden_states=True, use_cache=False).hidden_states
    rows = torch.arange(len(last), device=last.device)
    return torch.stack([layer[rows, last] for layer in hidden[-layers:]], dim=1)


def _log_mel(whisper: Any, sound: np.ndarray) -> torch.Tensor:
    """[frames, bands], with each chunk as a clip of its own."""
    chunks = [sound[start : start + CHUNK_SAMPLES] for start in range(0, len(sound), CHUNK_SAMPLES)]
    mels = whisper(
        chunks, sampling_rate=RATE, max_length=CHUNK_SAMPLES + ROW_SAMPLES, return_tensors="pt"
    ).input_features
    frames = mels[..., :-ROW_MELS].mT.flatten(0, 1)
    return frames[: len(sound) // ROW_SAMPLES * ROW_MELS]
