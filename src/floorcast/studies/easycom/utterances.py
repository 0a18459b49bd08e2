"""A clip's transcript."""

import re
from typing import Any, NamedTuple

import numpy as np

from floorcast.studies.easycom.clips import SourceClip
from floorcast.studies.easycom.records import records
from floorcast.studies.easycom.sessions import FULL_CLIP_FRAMES

ADDRESSEES = ("group", *map(str, range(1, 8)))
CODE = re.compile(r"\[\w\]")  # a laugh, a cough, and so on
WORD = re.compile(r"\w+(?:['\u2019]\w+)*")


class Utterance(NamedTuple):
    speaker: int
    start: int  # frames, as the transcript numbers them
    end: int
    text: str
    addressed: tuple[bool, ...]  # for each of ADDRESSEES

    @property
    def words(self) -> list[str]:
        return WORD.findall(CODE.sub(" ", self.text))


def read_utterances(clip: SourceClip) -> list[Utterance]:
    """In the file's order."""
    with records(clip.files["transcript"]) as entries:
        utterances = [_utterance(entry) for entry in entries]
        for utterance in utterances:
            # Annotators overshoot a clip's end, but not by a whole clip.
            if not all(abs(frame) < 2 * FULL_CLIP_FRAMES for frame in utterance[1:3]):
                raise ValueError(
                    f"an utterance has the frames {utterance.start} to {utterance.end}; expected "
                    f"numbers that restart in each clip, and this one has {clip.frames}"
                )
    return utterances


def _utterance(entry: dict[str, Any]) -> Utterance:
    speaker, start, end = (
        _whole(entry[key], key) for key in ("Participant_ID", "Start_Frame", "End_Frame")
    )
    targets = {str(target).lower() for target in np.ravel(entry.get("Target_of_Speech", []))}
    addressed = tuple(addressee in targets for addressee in ADDRESSEES)
    return Utterance(speaker, start, end, str(entry.get("Transcription") or ""), addressed)


def _whole(value: Any, key: str) -> int:
    if not re.fullmatch(r"-?\d{1,9}(\.0)?", str(value)):
        raise ValueError(f"{key} is {value!r}, not a whole number")
    return int(float(value))
