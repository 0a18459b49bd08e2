"""Recipes, the training loop, folds, jobs, scoring and export."""
