"""Grey pictures, and patches cut from them at a face's own scale."""

from typing import NamedTuple

import cv2
import numpy as np

from floorcast.formats.media import Picture

LONGEST_SIDE = 960


class Face(NamedTuple):
    """A square, in pixels."""

    x: float  # of its centre
    y: float
    size: float

    def distance(self, other: "Face") -> float:
        """Between the centres, in faces."""
        return float(np.hypot(self.x - other.x, self.y - other.y)) / max(self.size, other.size)

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.x, self.y] * 2) + np.array([-1, -1, 1, 1]) * self.size / 2


def squares(corners: np.ndarray) -> list[Face]:
    """[N, 4] boxes of x1, y1, x2, y2 as faces."""
    return [
        Face((x1 + x2) / 2, (y1 + y2) / 2, max(x2 - x1, y2 - y1))
        for x1, y1, x2, y2 in corners.tolist()
    ]


def largest_first(corners: np.ndarray) -> np.ndarray:
    """In an order that depends on the boxes alone, not on whose they are."""
    sizes = (corners[:, 2:] - corners[:, :2]).max(axis=1)
    return corners[np.lexsort([*corners.T, -sizes])]


class Grey:
    def __init__(self, picture: Picture) -> None:
        shrink = min(1, LONGEST_SIDE / max(picture.size))
        self.width, self.height = (max(1, round(side * shrink)) for side in picture.size)
        self._levels = [cv2.cvtColor(picture.rgb((self.width, self.height)), cv2.COLOR_RGB2GRAY)]

    @property
    def pixels(self) -> np.ndarray:
        return self._levels[0]

    @property
    def extent(self) -> np.ndarray:
        """What turns a box's fractions into pixels."""
        return np.array([self.width, self.height] * 2)

    def holds(self, face: Face) -> bool:
        return 0 <= face.x < self.width and 0 <= face.y < self.height

    def cut(self, face: Face, face_pixels: int, side: int) -> np.ndarray:
        """A [side, side] patch around `face`, which is `face_pixels` wide in it."""
        step = face.size / face_pixels
        level = max(0, int(np.log2(step * 1.25)))  # halving first keeps fine detail from aliasing
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        half = step * (side - 1) / 2
        to_source = np.array([[step, 0, face.x - half], [0, step, face.y - half]]) / 2**level
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self._levels[level], to_source, (side, side), None, flags, cv2.BORDER_REPLICATE
        )
