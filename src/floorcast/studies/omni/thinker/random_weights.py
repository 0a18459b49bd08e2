"""Qwen2.5-Omni thinkers with random weights: the real classes, at three sizes."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    Qwen2_5OmniThinkerConfig,
    Qwen2_5OmniThinkerForConditionalGeneration,
    Qwen2Tokenizer,
)

from floorcast.studies.omni.features.omni import SYSTEM_PROMPT

SPECIAL_TOKENS = {
    "bos_token_id": "<|im_start|>",
    "eos_token_id": "<|im_end|>",
    "audio_token_index": "<|AUDIO|>",
    "audio_start_token_id": "<|audio_bos|>",
    "audio_end_token_id": "<|audio_eos|>",
    "vision_start_token_id": "<|vision_bos|>",
    "vision_end_token_id": "<|vision_eos|>",
    "image_token_index": "<|IMAGE|>",
    "video_token_index": "<|VIDEO|>",
}


class Stack(NamedTuple):
    layers: int
    width: int
    heads: int
    mlp: int


class Shape(NamedTuple):
    text: Stack
    sound: Stack
    video: Stack
    vocabulary: int = 1024


TINY = Shape(Stack(4, 32, 4, 64), Stack(1, 16, 2, 32), Stack(2, 16, 2, 30))
SMALL = Shape(Stack(6, 256, 4, 1376), Stack(5, 160, 4, 640), Stack(5, 160, 4, 428))
FULL = Shape(
    Stack(36, 2048, 16, 11008), Stack(32, 1280, 20, 5120), Stack(32, 1280, 16, 3420), 151936
)


def tokenizer() -> Any:
    """Bytes, with about as many tokens for the default prompt as the real tokenizer gives."""
    bytes_only = Qwen2Tokenizer(
        {token: i for i, token in enumerate(sorted(ByteLevel.alphabet()))}, []
    )
    text = [f"system\n{SYSTEM_PROMPT}\nuser\n"]
    trained = bytes_only.train_new_from_iterator(text, 512, show_progress=False)
    trained.add_tokens(list(SPECIAL_TOKENS.values()), special_tokens=True)
    return trained


def thinker_config(shape: Shape, tokens: Any, spread: float = 0.02) -> Any:
    text, sound, video = shape.text, shape.sound, shape.video
    angles = text.width // text.heads // 2
    sections = [angles - 2 * (3 * angles // 8), 3 * angles // 8, 3 * angles // 8]
    return Qwen2_5OmniThinkerConfig(
        text_config={
            "num_hidden_layers": text.layers,
            "hidden_size": text.width,
            "num_attention_heads": text.heads,
            "num_key_value_heads": 2,
            "intermediate_size": text.mlp,
            "vocab_size": shape.vocabulary,
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": 1e6,
                "mrope_section": sections,
            },
            "initializer_range": spread,
        },
        audio_config={
            "encoder_layers": sound.layers,
            "d_model": sound.width,
            "encoder_attention_heads": sound.heads,
            "encoder_ffn_dim": sound.mlp,
            "output_dim": text.width,
            "initializer_range": spread,
        },
        vision_config={
            "depth": video.layers,
            "hidden_size": video.width,
            "num_heads": video.heads,
            "intermediate_size": video.mlp,
            "out_hidden_size": text.width,
            "fullatt_block_indexes": sorted({*range(7, video.layers, 8), video.layers - 1}),
            "initializer_range": spread,
        },
        **{key: tokens.convert_tokens_to_ids(token) for key, token in SPECIAL_TOKENS.items()},
    )


def random_thinker(shape: Shape, device: torch.device | str = "cpu") -> Any:
    """Weights are scaled to the width, so that even a tiny model depends on all its input."""
    config = thinker_config(shape, tokenizer(), spread=shape.text.width**-0.5)
    with torch.random.fork_rng([]), torch.device(device):
        torch.manual_seed(0)
        thinker = Qwen2_5OmniThinkerForConditionalGeneration(config)
        for parameter in thinker.parameters():
            if parameter.ndim == 1:  # norms and biases, which would all be 1 or 0
                parameter.data += 0.05 * torch.randn_like(parameter)
    return thinker


def save_random_thinker(folder: Path) -> Path:
    """A tiny model for `extract omni --set model=FOLDER`."""
    random_thinker(TINY).bfloat16().save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder
