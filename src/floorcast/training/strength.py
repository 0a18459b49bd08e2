"""Choose one scale for what training changes, by cross-validation over the training recordings."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

SCALES = (0.0, 0.125, 0.25, 0.5, 0.75, 1.0)
RUN_ROWS = 512  # neighbouring rows are alike, so standard errors are taken over such runs
TOLERATED = 0.002  # of cross-entropy, where a base has memorised the recordings

# For a fold and a scale: the held-out rows' summed losses and counts, [rows, 2], on each set of
# base outputs. Those on the recordings as they are come first.
HeldOut = Callable[[float], Sequence[np.ndarray]]


def choose_scale(folds: Iterable[HeldOut]) -> tuple[float, list[dict[str, Any]]]:
    """The scale with the least held-out loss, and each fold's loss without it and with it.

    It is zero unless the gain passes its standard error and no set of base outputs gets worse.
    """
    found = [np.array([held_out(scale) for scale in SCALES]) for held_out in folds]
    rows = np.concatenate(found, axis=2)  # [scales, sets, rows, 2]
    size = int(np.clip(rows.shape[2] // 64, 16, RUN_ROWS))
    runs = np.add.reduceat(rows[..., 0], np.arange(0, rows.shape[2], size), axis=2)
    gains = (runs[:1] - runs) / max(rows[0, 0, :, 1].sum(), 1)
    total, error = gains.sum(2), gains.std(2) * np.sqrt(gains.shape[2])
    allowed = (total[:, -1] > error[:, -1]) & (total[:, 0] > -TOLERATED)
    best = int(np.argmax(np.where(allowed, total.sum(1), -np.inf))) if allowed.any() else 0
    means = [fold[[0, best], -1].sum(1, dtype=float) for fold in found]
    losses = [mean[:, 0] / np.maximum(mean[:, 1], 1) for mean in means]
    return SCALES[best], [{"base_loss": float(a), "loss": float(b)} for a, b in losses]
