"""Log-mel of the mixed sound: `values`, [rows, 10, 64]."""

from typing import Any

import numpy as np

from floorcast.features._base import BaseExtractor
from floorcast.frontend.logmel import OVERLAP, log_mel
from floorcast.frontend.media_rows import MediaRows
from floorcast.store.arrays import Arrays


class Extractor(BaseExtractor):
    hears = "sound"

    def step(self, media: MediaRows, state: dict[str, Any]) -> Arrays:
        mono = media.sound.mean(axis=0, keepdims=True)
        values = log_mel(mono, state.get("before"))[0]
        state["before"] = mono[:, -OVERLAP:].copy()
        return {"values": values.astype(np.float16)}
