"""A residual on a frozen base and Qwen2.5-Omni's states: stages one and two."""
