"""Fit the weights that join the evidence for the end of a turn."""

import numpy as np

from floorcast.runtime.stages._base import sigmoid


def fit_change(
    inputs: np.ndarray, logits: np.ndarray, ended: np.ndarray, spread: float = 0.35
) -> np.ndarray:
    """By logistic regression, what to add to the weights behind `logits`.

    `spread` is how large a change is expected to be, so few pauses change little.
    """
    change, precision = np.zeros(inputs.shape[1]), np.eye(inputs.shape[1]) / spread**2
    # A bound on the curvature stands in for it, so that no step overshoots.
    step = np.linalg.inv(inputs.T @ inputs / 4 + precision)
    for _ in range(200):
        errors = ended - sigmoid(logits + inputs @ change)
        change += step @ (inputs.T @ errors - precision @ change)
    return change
