"""The oracle: who among the visible people spoke, from the transcript.

    visible    [rows, slots]       the slot holds a person at this row's cutoff
    activity   [rows, slots, 10]   that person spoke at lag 0 (this row) to 9

Each row's slots are sorted by their own content, so their order says nothing of ID or seat. A
recording with several views has a view axis after the rows. In a corpus with no face boxes,
everyone is visible.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.easycom.join import require_label_check
from floorcast.timeline.rows import LAGS, covered


class Options(Settings):
    slots: int = Field(6, ge=1, le=64)  # with more people, those who spoke last are kept


class Extractor(BaseExtractor):
    Options = Options
    oracle = True

    def identity(self, store: Store) -> dict[str, Any]:
        require_label_check(store)
        return {}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        views = [sidecar(recording, view, self.options.slots) for view in recording.views]
        if len(views) == 1:
            yield views[0]
        else:
            yield {name: np.stack([view[name] for view in views], axis=1) for name in views[0]}


def sidecar(recording: Recording, view: View, slots: int) -> Arrays:
    if recording.speech is None:
        raise FloorcastError(f"{recording.name} has no transcript to make a sidecar from")
    people = {
        name: seen for name, seen in _visibility(recording).items() if name not in view.wearer
    }
    # A person's row as bits: visible, then lags 0 to 9.
    codes = np.zeros((recording.rows, max(slots, len(people))), np.int16)
    for column, (person, seen) in enumerate(people.items()):
        spoke = covered((s for s in recording.speech if s.speaker == person), recording.rows)
        for rows in recording.stretches:
            history = np.convolve(spoke[rows], 1 << np.arange(LAGS)[::-1])[: len(rows)]
            codes[rows, column] = seen[rows] * (history + (1 << LAGS))
    codes = -np.sort(-codes, axis=1)[:, :slots]
    bits = (1 << np.arange(LAGS, dtype=np.int16))[::-1]
    return {"visible": codes > 0, "activity": codes[..., None] & bits > 0}


def _visibility(recording: Recording) -> Arrays:
    """For each person, the rows whose last frame has their face box."""
    if "face_boxes" not in recording.arrays:
        present = {person for view in recording.views for person in view.wearer}
        present |= {span.speaker for span in recording.speech or []}
        return dict.fromkeys(present, np.ones(recording.rows, bool))
    boxes = recording.arrays["face_boxes"][PICTURES_PER_ROW - 1 :: PICTURES_PER_ROW]
    return dict(zip(map(str, recording.arrays["box_ids"]), ~np.isnan(boxes[..., 0].T), strict=True))
