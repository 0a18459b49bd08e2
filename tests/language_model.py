"""A tiny random causal language model."""

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from floorcast.studies.omni.thinker.random_weights import tokenizer


def save_language_model(folder, spread=0.3):
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 4, "vocab_size": 512}
    config = LlamaConfig(
        **sizes, num_attention_heads=2, num_key_value_heads=1, initializer_range=spread
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)
