"""A row's state from the stock classes alone, on a closed stream, with their own position ids."""

import numpy as np
import torch
from transformers import (
    AutoTokenizer,
    Qwen2_5OmniThinkerForConditionalGeneration,
    Qwen2VLImageProcessorPil,
    WhisperFeatureExtractor,
)

from floorcast.studies.omni.features.omni import SYSTEM_PROMPT


class Reference:
    def __init__(self, folder):
        kind = Qwen2_5OmniThinkerForConditionalGeneration
        self.thinker = kind.from_pretrained(folder, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.whisper = WhisperFeatureExtractor(feature_size=128, chunk_length=3)
        self.images = Qwen2VLImageProcessorPil(do_resize=False)

    @torch.no_grad()
    def state(self, row, sound, frames, fps=2):
        """`sound` is a stretch's, mono at 16 kHz, and frame i is taken at i / fps seconds."""
        cutoff_ms, start_ms = 200 * (row + 1), 2000 * max(0, row // 10 - 3)
        mels = []
        for ms in range(start_ms, cutoff_ms, 2000):
            chunk = sound[16 * ms : 16 * min(ms + 2000, cutoff_ms)]
            mel = self.whisper(chunk, sampling_rate=16000, return_tensors="pt").input_features
            mels.append(mel[..., : len(chunk) // 160])
        mel = torch.cat(mels, dim=-1)
        seen = [frame for i, frame in enumerate(frames) if start_ms <= 1000 * i / fps < cutoff_ms]
        pairs = len(seen) // 2
        tokens = [(40 * i // 2000, 1, "<|AUDIO|>") for i in range(mel.shape[-1] // 4)]
        opening, closing, video = "<|audio_bos|>", "<|audio_eos|>", {}
        if pairs:
            stills = self.images(seen[: 2 * pairs], return_tensors="pt")
            # A still's patches hold it twice; a pair's hold one frame each.
            twice = stills.pixel_values.view(pairs, 2, -1, 3, 2, 14 * 14)
            video = {
                "pixel_values_videos": twice[..., 0, :].permute(0, 2, 3, 1, 4).reshape(-1, 1176),
                "video_grid_thw": stills.image_grid_thw[:1] * torch.tensor([pairs, 1, 1]),
                "video_second_per_grid": torch.tensor([2 / fps]),
                "use_audio_in_video": True,
            }
            tokens += [(i // fps, 0, "<|VIDEO|>" * (twice.shape[2] // 4)) for i in range(pairs)]
            opening, closing = f"<|vision_bos|>{opening}", f"{closing}<|vision_eos|>"
        media = opening + "".join(token for *_, token in sorted(tokens)) + closing
        text = (
            f"<|im_start|>system\n{SYSTEM_PROMPT}<|im_end|>\n<|im_start|>user\n{media}<|im_end|>\n"
        )
        inputs = self.tokenizer(text, return_tensors="pt")
        hidden = self.thinker(
            **inputs,
            **video,
            input_features=mel,
            feature_attention_mask=torch.ones(1, mel.shape[-1], dtype=torch.long),
            output_hidden_states=True,
        ).hidden_states
        last = (inputs.input_ids[0] == self.thinker.config.audio_token_id).nonzero().max()
        return np.stack([layer[0, last] for layer in hidden[-4:]])
