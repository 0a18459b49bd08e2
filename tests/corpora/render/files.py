"""Read a rendered corpus with plain library calls, not with floorcast's readers."""

import json

import av
import numpy as np
from scipy.io import wavfile


def clips(root, kind, session):
    return sorted((root / "Main" / kind / f"Session_{session}").iterdir())


def records(root, kind, session, clip=0):
    return json.loads(clips(root, kind, session)[clip].read_text("cp1252"))


def array_sound(root, session, clip=0):
    rate, samples = wavfile.read(clips(root, "Glasses_Microphone_Array_Audio", session)[clip])
    return rate, samples.T / 2**31


def pictures(root, session, clip=0):
    with av.open(str(clips(root, "Video_Compressed", session)[clip])) as video:
        return np.stack([frame.to_ndarray(format="gray") for frame in video.decode(video=0)])


def speaking(root, session, frames, clip=0):
    """[8, frames] by participant ID."""
    active = np.zeros((8, frames), bool)
    for said in records(root, "Speech_Transcriptions", session, clip):
        active[said["Participant_ID"], said["Start_Frame"] - 1 : said["End_Frame"]] = True
    return active


def face_boxes(root, session, frames, clip=0):
    """[8, frames, 4] by participant ID; NaN where there is none."""
    boxes = np.full((8, frames, 4), np.nan)
    for record in records(root, "Face_Bounding_Boxes", session, clip):
        for person in record["Participants"]:
            corners = [person[key] for key in ("x1", "y1", "x2", "y2")]
            boxes[person["Participant_ID"], record["Frame_Number"] - 1] = corners
    return boxes
