"""Stores of recordings and features, run folders, and the seal on test data."""
