"""Find the faces in each picture without running a detector on each.

The whole picture is searched as each row begins. A face is then followed from picture to picture by
its look, and as the row ends the detector checks just its surroundings.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.studies.visible_speakers.tracking.detectors import Detector
from floorcast.studies.visible_speakers.tracking.views import Face, Grey, largest_first, squares

SAME_FACE = 0.5  # centres nearer than this, in faces
LOOK_PIXELS, REACH_PIXELS = 20, 12  # a face's width while it is followed, and how far it may jump
LEAST_LIKENESS = 0.6
MOST_TRUST = 10  # rows that a face is followed for without the detector's agreement


@dataclass
class _Followed:
    face: Face
    velocity: tuple[float, float] = (0, 0)
    trust: int = 2


class Finder:
    def __init__(self, detector: Detector, smallest: float, most: int) -> None:
        """`smallest` is a share of the picture's longer side."""
        self._detector, self._smallest, self._most = detector, smallest, most
        self._followed: list[_Followed] = []

    def find(self, index: int, before: Grey | None, grey: Grey) -> np.ndarray:
        """[N, 4] boxes in the stretch's picture `index`, in pixels."""
        if before is not None and before is not grey:
            self._followed = [one for one in self._followed if _follow(one, before, grey)]
        if index % PICTURES_PER_ROW == PICTURES_PER_ROW - 1:
            self._followed = [one for one in self._followed if self._check(one, grey)]
        if index % PICTURES_PER_ROW == 0 and len(self._followed) < self._most:
            self._followed += map(_Followed, self._search(grey))
        distinct: list[_Followed] = []
        for one in self._followed:
            if all(one.face.distance(other.face) > SAME_FACE for other in distinct):
                distinct.append(one)
        self._followed = distinct[: self._most]
        return np.reshape([one.face.corners for one in self._followed], (-1, 4))

    def _search(self, grey: Grey) -> list[Face]:
        scale = self._detector.face_pixels / (self._smallest * max(grey.width, grey.height))
        size = (max(1, round(grey.width * scale)), max(1, round(grey.height * scale)))
        pixels = cv2.resize(grey.pixels, size, interpolation=cv2.INTER_AREA)
        for one in self._followed:  # a cascade spends most of its time on faces
            x1, y1, x2, y2 = np.maximum(one.face.corners * scale, 0).astype(int)
            pixels[y1:y2, x1:x2] = 128
        margin = self._detector.face_pixels // 2  # so that a face may reach past the edge
        pixels = cv2.copyMakeBorder(pixels, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
        return squares(largest_first((self._detector(pixels) - [margin, 0, margin, 0]) / scale))

    def _check(self, one: _Followed, grey: Grey) -> bool:
        face, width = one.face, round(1.3 * self._detector.face_pixels)
        side = round(1.5 * width)
        found = self._detector(grey.cut(face, width, side), expected=True)
        near = squares(largest_first((found - side / 2) * face.size / width))
        if near:  # only part of the way, since detections jitter
            x, y, size = near[0]
            one.face = Face(face.x + x / 3, face.y + y / 3, face.size + (size - face.size) / 3)
            one.trust = min(one.trust + 2, MOST_TRUST)
        elif face.size / 2 < face.x < grey.width - face.size / 2:  # detectors miss half a face
            one.trust -= 1
        return one.trust > 0


def _follow(one: _Followed, before: Grey, grey: Grey) -> bool:
    face, (across, down) = one.face, one.velocity
    expected = Face(face.x + across, face.y + down, face.size)
    likeness = cv2.matchTemplate(
        grey.cut(expected, LOOK_PIXELS, LOOK_PIXELS + 2 * REACH_PIXELS),
        before.cut(face, LOOK_PIXELS, LOOK_PIXELS),
        cv2.TM_CCOEFF_NORMED,
    )
    _, best, _, (column, row) = cv2.minMaxLoc(likeness)
    step = face.size / LOOK_PIXELS
    across += (_peak(likeness[row], column) - REACH_PIXELS) * step
    down += (_peak(likeness[:, column], row) - REACH_PIXELS) * step
    one.face, one.velocity = Face(face.x + across, face.y + down, face.size), (across, down)
    return best >= LEAST_LIKENESS and grey.holds(one.face)


def _peak(values: np.ndarray, at: int) -> float:
    """The top of a parabola through the best value and its neighbours."""
    if not 0 < at < len(values) - 1:
        return at
    left, top, right = values[at - 1 : at + 2].tolist()
    return at + (right - left) / (2 * (2 * top - left - right) + 1e-9)
