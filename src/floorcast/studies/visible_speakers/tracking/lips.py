"""How the lower face moved between two pictures, with the head's own movement taken out.

Only change is kept, so that little is left of whose face it is.
"""

import cv2
import numpy as np

from floorcast.studies.visible_speakers.tracking import MOTION_SHAPE
from floorcast.studies.visible_speakers.tracking.views import Face, Grey

FACE_PIXELS, SIDE = 40, 56
LOWER_FACE = np.s_[22:54, 12:44]
BRIDGE_OF_NOSE, UPPER_FACE = np.array([[[27.5, 24.0]]], np.float32), (27, 17)
CONTRAST = 40  # the deviation that every face is scaled to


def lip_motion(before: Grey, was: Face, grey: Grey, face: Face) -> np.ndarray:
    now = grey.cut(face, FACE_PIXELS, SIDE)
    was = was._replace(size=face.size)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        now, before.cut(was, FACE_PIXELS, SIDE), BRIDGE_OF_NOSE, None, None, None, UPPER_FACE, 1
    )  # type: ignore[call-overload]
    if not found[0, 0]:
        return np.zeros(MOTION_SHAPE, np.float32)
    across, down = (moved - BRIDGE_OF_NOSE)[0, 0] * face.size / FACE_PIXELS
    then = before.cut(Face(was.x + across, was.y + down, face.size), FACE_PIXELS, SIDE)
    gain = CONTRAST / (cv2.meanStdDev(now[16:44, 16:40])[1].item() + 2)
    first, second = (patch[LOWER_FACE] * np.float32(gain) for patch in (then, now))
    flow = cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 0, 5, 2, 3, 0.9, 0)  # type: ignore[call-overload]
    change = (second - first) / CONTRAST
    motion = cv2.merge([flow, change - change.mean()])
    return cv2.resize(motion, MOTION_SHAPE[1:], interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
