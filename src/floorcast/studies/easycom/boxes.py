"""Face and head boxes. EasyCom does not say whether x counts the banner, so the boxes decide."""

import operator
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.studies.easycom.clips import SourceClip
from floorcast.studies.easycom.records import records
from floorcast.studies.easycom.sessions import WEARER_ID

Origin = Literal["video", "camera"]
FIRST_FRAME = {"face": 1, "head": 0}
CLEAR_MAJORITY = 3
MAX_PEOPLE = 32
FIELDS = operator.itemgetter("Participant_ID", "x1", "y1", "x2", "y2")


class Boxes(NamedTuple):
    """One clip's boxes of one kind."""

    clip: SourceClip
    frame: np.ndarray  # [N], from 0
    person: np.ndarray  # [N]
    pixels: np.ndarray  # [N, 4]: x1, y1, x2, y2


def read_boxes(clip: SourceClip, kind: str) -> Boxes:
    with records(clip.files[kind]) as frames:
        numbers = np.array([frame["Frame_Number"] for frame in frames], np.int32)
        counts = [len(frame["Participants"]) for frame in frames]
        fields = [FIELDS(person) for frame in frames for person in frame["Participants"]]
        table = np.array(fields, np.float32).reshape(-1, 5)
        if not np.isfinite(table).all():
            raise ValueError("a box has a value that is not a number")
        index = numbers - _first_frame(numbers, clip.frames, kind)
    frame, person, pixels = np.repeat(index, counts), table[:, 0].astype(np.int32), table[:, 1:]
    kept = (frame < clip.frames) & (person != WEARER_ID) & (pixels[:, 2:] > pixels[:, :2]).all(1)
    return Boxes(clip, frame[kept], person[kept], pixels[kept])


def _first_frame(numbers: np.ndarray, frames: int, kind: str) -> int:
    """The documented base, unless the file's own numbers rule it out."""
    if not len(numbers):
        return FIRST_FRAME[kind]
    if numbers.min() < 0 or numbers.max() > frames + 20:
        raise ValueError(
            f"Frame_Number runs from {numbers.min()} to {numbers.max()}, in a clip of {frames}"
        )
    if numbers.min() == 0:
        return 0
    return 1 if numbers.max() == frames else FIRST_FRAME[kind]


def find_origin(boxes: list[Boxes], kind: str) -> Origin | None:
    """Where x starts, or None if no box comes near enough to an edge to show it.

    From the video's edge, no box can lie in the banner. From the camera's, none can lie past
    the camera's width. A detector's boxes overhang a little, so the widths that do are compared.
    """
    in_banner = past_camera = 0.0
    for clip, _, _, pixels in boxes:
        left, right = pixels[:, 0], pixels[:, 2]
        in_banner += float((np.minimum(right, clip.banner) - left.clip(0)).clip(0).sum())
        edge = clip.camera[0]
        beyond = np.minimum(right, edge + clip.banner) - np.maximum(left, edge)
        past_camera += float(beyond.clip(0).sum())
    if not in_banner and not past_camera:
        return None
    if max(in_banner, past_camera) < CLEAR_MAJORITY * min(in_banner, past_camera):
        raise FloorcastError(
            f"{boxes[0].clip.files[kind].parents[1]}: boxes lie both in the banner and past the "
            f"camera's width, so where x starts is unclear; give --{kind}-origin video or camera"
        )
    return "video" if past_camera > in_banner else "camera"


def box_arrays(
    boxes: Mapping[str, list[Boxes]],
    origins: Mapping[str, Origin],
    first_frames: list[int],
    frames: int,
) -> dict[str, np.ndarray]:
    """`box_ids` [P], and `face_boxes` and `head_boxes` [frames, P, 4].

    Boxes are fractions of the camera's image, and NaN where there is none.
    """
    every = [part for parts in boxes.values() for part in parts]
    people = np.unique(np.concatenate([part.person for part in every]))
    if len(people) > MAX_PEOPLE:
        folder = every[0].clip.files["face"].parent
        raise FloorcastError(f"{folder}: boxes have {len(people)} IDs; expected seats 1 to 7")
    arrays = {"box_ids": people}
    for kind, parts in boxes.items():
        dense = np.full((frames, len(people), 4), np.nan, np.float32)
        for (clip, frame, person, pixels), first in zip(parts, first_frames, strict=True):
            banner = clip.banner if origins[kind] == "video" else 0
            fractions = ((pixels - [banner, 0, banner, 0]) / (clip.camera * 2)).clip(0, 1)
            area = (fractions[:, 2:] - fractions[:, :2]).prod(axis=1)
            order = np.argsort(area)  # of two boxes with one ID, the larger is written last
            order = order[((area > 0) & (first + frame < frames))[order]]
            dense[first + frame[order], np.searchsorted(people, person[order])] = fractions[order]
        arrays[f"{kind}_boxes"] = dense
    return arrays
