"""A user's own mask of the rows, or the pairs, to score."""

import zipfile
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import reading
from floorcast.timeline.rows import HORIZONS


def read_mask(path: Path, recording: str, rows: int) -> np.ndarray:
    """[rows, 10], from [rows] or [rows, 10] of 0 and 1: an .npy, or an .npz by recording."""
    with reading(path):
        try:
            mask = np.load(path)
            if not isinstance(mask, np.ndarray):
                with mask as masks:
                    mask = masks.get(recording)
        except (ValueError, EOFError, zipfile.BadZipFile):
            cause = "a mask is a NumPy .npy or .npz file of 0 and 1"
            raise FloorcastError(f"{path}: {cause}") from None
    if mask is None:
        raise FloorcastError(f"{path} has no mask named {recording}")
    if mask.shape not in [(rows,), (rows, HORIZONS)] or not np.isin(mask, (0, 1)).all():
        raise FloorcastError(
            f"{path}: the mask for {recording} must hold 0 and 1 in the shape "
            f"({rows},) or ({rows}, {HORIZONS}); its shape is {mask.shape}"
        )
    return np.broadcast_to(mask.astype(bool).reshape(rows, -1), (rows, HORIZONS))
