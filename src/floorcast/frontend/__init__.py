"""Causal signal and word processing, shared by training and the runtime."""
