"""Qwen2.5-Omni's thinker, run over a stream."""
