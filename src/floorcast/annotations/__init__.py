"""Opportunity labels and their audit."""
