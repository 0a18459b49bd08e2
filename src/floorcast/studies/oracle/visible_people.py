"""Who is visible at each cutoff, and when the transcript says that they spoke."""

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.timeline.rows import LAGS, covered


def visible_people(
    recording: Recording, view: View, slots: int, delay_rows: int = 0
) -> dict[str, np.ndarray]:
    """`visible`, [rows, slots], and `activity`, [rows, slots, 10], which alone is delayed.

    Each row's slots are sorted by their own content, so their order says nothing of ID or seat.
    """
    if recording.speech is None:
        raise FloorcastError(f"{recording.name} has no transcript to make a sidecar from")
    people = {
        name: seen for name, seen in _visibility(recording).items() if name not in view.wearer
    }
    # A person's row as bits: visible, then lags 0 to 9.
    bits = (1 << np.arange(LAGS, dtype=np.int16))[::-1]
    codes = np.zeros((recording.rows, max(slots, len(people))), np.int16)
    for column, (person, seen) in enumerate(people.items()):
        spoke = covered((s for s in recording.speech if s.speaker == person), recording.rows)
        for rows in recording.stretches:
            history = np.convolve(spoke[rows], np.pad(bits, (delay_rows, 0)))[: len(rows)]
            codes[rows, column] = seen[rows] * (history + (1 << LAGS))
    codes = -np.sort(-codes, axis=1)[:, :slots]
    return {"visible": codes > 0, "activity": codes[..., None] & bits > 0}


def _visibility(recording: Recording) -> dict[str, np.ndarray]:
    """For each person, the rows whose last frame has their face box."""
    if "face_boxes" not in recording.arrays:
        present = {person for view in recording.views for person in view.wearer}
        present |= {span.speaker for span in recording.speech or []}
        return dict.fromkeys(present, np.ones(recording.rows, bool))
    boxes = recording.arrays["face_boxes"][PICTURES_PER_ROW - 1 :: PICTURES_PER_ROW]
    return dict(zip(map(str, recording.arrays["box_ids"]), ~np.isnan(boxes[..., 0].T), strict=True))
