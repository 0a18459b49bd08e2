"""Rows, cutoffs, classes, stretches, event windows and forecasts."""
