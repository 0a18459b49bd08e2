"""EasyCom's clip names and JSON files, with their quirks."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from floorcast.corpora.render.camera import SEAT_ANGLES
from floorcast.corpora.render.options import FPS, WEARER_ID, Options
from floorcast.corpora.render.timing import runs

Records = list[dict[str, Any]]

MISSING_MINUTES = {
    1: range(13, 19),
    2: range(7, 11),
    4: range(12, 15),
    5: [3],
    7: range(6, 9),
    8: [1, 2],
    9: [4],
    10: [2, *range(14, 19)],
    11: [1, *range(12, 16), *range(17, 20)],
}
# The text has nothing to do with the sound, and says nothing of who speaks next.
WORDS = [
    "so",
    "yeah",
    "the",
    "café",
    "I",
    "think",
    "we",
    "menu",
    "good",
    "wha-",
    "[H]",
    "[L]",
    "[U]",
]


class ClipPlan(NamedTuple):
    minute: int
    frames: range  # of the session, with its gaps closed

    @property
    def stem(self) -> str:
        return f"{self.minute:02d}-00-{min(999, 288 + 14 * self.minute) if self.minute else 0:03d}"


def plan_clips(session: int, options: Options) -> list[ClipPlan]:
    """Only the last clip is short, and in most sessions it does not end on a row."""
    total = round(options.lengths.get(session, options.seconds) * FPS) - session % 4
    full, missing = options.clip_seconds * FPS, MISSING_MINUTES.get(session, [])
    starts = range(0, total - 3, full)
    minutes = (minute for minute in range(2 * len(starts) + 10) if minute not in missing)
    return [
        ClipPlan(minute, range(start, min(start + full, total)))
        for start, minute in zip(starts, minutes, strict=False)
    ]


def utterances(
    people: Sequence[int], speaking: np.ndarray, capped_ends: bool, rng: np.random.Generator
) -> Records:
    """For one clip. Frames count from 1, and End_Frame is the last one with speech."""
    records = []
    for person, active in zip(people, speaking, strict=True):
        for first, past in runs(active):
            words = rng.choice(WORDS, 1 + (past - first) // 6)
            listener = int(rng.choice([other for other in people if other != person]))
            record = {
                "Participant_ID": person,
                "Start_Frame": first + 1,
                "End_Frame": past + (past == len(active) and not capped_ends),
                "Transcription": " ".join(words) + ".",
                "Target_of_Speech": [["Group"], [listener], ["None"]][rng.integers(3)],
            }
            if past - first > 1:
                records.append(record)
    return sorted(records, key=lambda record: record["Start_Frame"])


def box_records(
    seats: Sequence[int], boxes: np.ndarray, visible: np.ndarray, base: int, keep_empty: bool
) -> Records:
    """`boxes` is [guests, frames, 4], and the first frame has the number `base`."""
    records = []
    for frame, (own, seen) in enumerate(zip(boxes.swapaxes(0, 1).tolist(), visible.T, strict=True)):
        people = [
            {"Participant_ID": seat, "x1": x1, "y1": y1, "x2": x2, "y2": y2}
            for seat, (x1, y1, x2, y2), is_seen in zip(seats, own, seen, strict=True)
            if is_seen
        ]
        if people or keep_empty:
            records.append({"Frame_Number": frame + base, "Participants": people})
    return records


def pose_records(seats: Sequence[int], yaw: np.ndarray) -> Records:
    """The wearer sits at the origin, and the guests face them from 1.2 m."""
    guests = [_pose(seat, 1.2, SEAT_ANGLES[seat], SEAT_ANGLES[seat] + 180) for seat in seats]
    return [
        {"Frame_Number": frame, "Participants": [_pose(WEARER_ID, 0, 0, degrees), *guests]}
        for frame, degrees in enumerate(yaw.tolist(), 1)
    ]


def _pose(person: int, metres: float, bearing: float, facing: float) -> dict[str, Any]:
    """Angles are degrees to the right; the file's axes are left, up and forward."""
    bearing, half_turn = np.radians(bearing), np.radians(-facing / 2)
    return {
        "Participant_ID": person,
        "Position_X": round(-metres * np.sin(bearing), 4),
        "Position_Y": 0.0,
        "Position_Z": round(metres * np.cos(bearing), 4),
        "Quaternion_X": 0.0,
        "Quaternion_Y": round(np.sin(half_turn), 4),
        "Quaternion_Z": 0.0,
        "Quaternion_W": round(np.cos(half_turn), 4),
        "isUpSideDown": False,
    }


def write_records(path: Path, records: Records, encoding: str = "utf-8") -> None:
    path.write_text(json.dumps(records, ensure_ascii=False), encoding)
