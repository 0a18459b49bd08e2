"""Pictures of textured squares that stand in for faces."""

import cv2
import numpy as np

from floorcast.formats.media import Picture
from floorcast.studies.visible_speakers.tracking.watcher import Watcher

WIDTH, HEIGHT = 320, 180


def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 4, WIDTH // 4), np.uint8)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def picture(grey):
    return Picture.from_rgb(np.dstack([grey] * 3))


def box(x, y=90, size=30):
    return [x - size / 2, y - size / 2, x + size / 2, y + size / 2]


def watcher(boxes):
    """`boxes` holds a list of boxes for each picture."""
    return Watcher(lambda index, before, grey: np.reshape(boxes[index], (-1, 4)).astype(float))


def watch(boxes, pictures=None):
    return watcher(boxes).watch(pictures or [picture(texture(0))] * len(boxes))
