"""Pictures in, rows of tracks out.

visible   [T, slots]               the slot's face is in the cutoff's picture
boxes     [T, slots, 4]            x1, y1, x2, y2 there, as fractions of the picture
age       [T, slots]               rows that the slot's track has lasted, up to 255; 0 for none
motion    [T, slots, 4, 3, 8, 8]   lip motion up to each of the row's four pictures
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.studies.visible_speakers.tracking import MOTION_SHAPE
from floorcast.studies.visible_speakers.tracking.lips import lip_motion
from floorcast.studies.visible_speakers.tracking.tracks import SLOTS, Tracker
from floorcast.studies.visible_speakers.tracking.views import Face, Grey, largest_first, squares

LEAST_PIXELS = 2
# A picture's index in the stretch, the picture before and the picture, to [N, 4] boxes in pixels.
FindBoxes = Callable[[int, Grey | None, Grey], np.ndarray]


class Watcher:
    """One stretch's or stream's state."""

    def __init__(self, find: FindBoxes) -> None:
        cv2.setNumThreads(1)  # patches are too small to share out
        self._find, self._tracker, self._index = find, Tracker(), 0
        self._picture: Picture | None = None
        self._grey: Grey | None = None
        self._faces: dict[int, Face] = {}
        self._boxes: dict[int, np.ndarray] = {}

    def watch(self, pictures: Sequence[Picture | None]) -> dict[str, np.ndarray]:
        """Whole rows of pictures."""
        slots = (len(pictures) // PICTURES_PER_ROW, SLOTS)
        visible, age = np.zeros(slots, bool), np.zeros(slots, np.uint8)
        boxes = np.zeros((*slots, 4), np.float16)
        motion = np.zeros((*slots, PICTURES_PER_ROW, *MOTION_SHAPE), np.float16)
        for offset, picture in enumerate(pictures):
            row, place = divmod(offset, PICTURES_PER_ROW)
            if picture is not None:
                self._look(picture, motion[row, :, : place + 1])
            if place == PICTURES_PER_ROW - 1:
                for slot, track in self._tracker.slots.items():
                    born = track.first // PICTURES_PER_ROW
                    age[row, slot] = min(self._index // PICTURES_PER_ROW - born + 1, 255)
                for slot, box in self._boxes.items():
                    visible[row, slot], boxes[row, slot] = True, box
            self._index += 1
        return {"visible": visible, "boxes": boxes, "age": age, "motion": motion}

    def _look(self, picture: Picture, motion: np.ndarray) -> None:
        """Fills the last picture of `motion`, which is the row so far."""
        before, earlier = self._grey, self._faces
        grey = before if before and picture is self._picture else Grey(picture)
        corners = np.clip(self._find(self._index, before, grey), 0, grey.extent)
        corners = largest_first(corners[(corners[:, 2:] - corners[:, :2] >= LEAST_PIXELS).all(1)])
        faces = squares(corners)
        seen = self._tracker.update(self._index, faces)
        self._faces = {slot: faces[which] for slot, which in seen.items()}
        self._boxes = {slot: corners[which] / grey.extent for slot, which in seen.items()}
        self._picture, self._grey = picture, grey
        for slot, face in self._faces.items():
            if self._tracker.slots[slot].first == self._index:
                motion[slot] = 0  # another face may have had the slot
            elif before and before is not grey and slot in earlier:
                motion[slot, -1] = lip_motion(before, earlier[slot], grey, face)
