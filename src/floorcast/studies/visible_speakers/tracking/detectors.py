"""Face detectors. None may be shared between threads."""

from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from floorcast.errors import FloorcastError


class Detector(Protocol):
    face_pixels: int  # the smallest face that it finds well

    def __call__(self, pixels: np.ndarray, expected: bool = False) -> np.ndarray:
        """[N, 4] boxes of x1, y1, x2, y2 in a grey picture, or a patch `expected` to hold one."""


class Haar:
    """The cascade that comes with OpenCV. It finds upright faces that look at the camera."""

    face_pixels = 22

    def __init__(self) -> None:
        folder = Path(cv2.data.haarcascades)  # type: ignore[attr-defined]
        self._cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))

    def __call__(self, pixels: np.ndarray, expected: bool = False) -> np.ndarray:
        found = self._cascade.detectMultiScale(pixels, 1.1 if expected else 1.2, minNeighbors=1)
        return _corners(np.reshape(found, (-1, 4)))


class YuNet:
    """Also finds tilted and turned faces."""

    face_pixels = 22

    def __init__(self, weights: Path) -> None:
        try:
            content = np.fromfile(weights, np.uint8)
            self._net = cv2.FaceDetectorYN.create("onnx", content, content[:0], (32, 32), 0.7)
            self(np.zeros((32, 32), np.uint8))
        except cv2.error:
            raise FloorcastError(f"{weights} is not YuNet's ONNX file") from None

    def __call__(self, pixels: np.ndarray, expected: bool = False) -> np.ndarray:
        self._net.setInputSize((pixels.shape[1], pixels.shape[0]))
        _, found = self._net.detect(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR))
        return _corners(np.empty((0, 4)) if found is None else found[:, :4])


def _corners(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(float)
