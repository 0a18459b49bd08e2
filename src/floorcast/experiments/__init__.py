"""Recipes, the training loop, jobs and export."""
