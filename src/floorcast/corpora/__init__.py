"""Corpora, each read into the same `Recording`, and rendered scenes."""
