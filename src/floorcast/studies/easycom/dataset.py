"""EasyCom's own files as recordings."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Clip, Recording
from floorcast.studies.easycom.boxes import FIRST_FRAME, Origin, box_arrays, find_origin, read_boxes
from floorcast.studies.easycom.clips import read_clips
from floorcast.studies.easycom.labels import LabelRule, Transcript
from floorcast.studies.easycom.sessions import FRAMES_PER_ROW, VIEW, Session
from floorcast.studies.easycom.utterances import ADDRESSEES, read_utterances
from floorcast.timeline.rows import Word

ORIGIN_HELP = "Where x starts in {} boxes: video or camera [default: as the boxes show]."


class Options(LabelRule):
    face_origin: Origin | None = Field(None, description=ORIGIN_HELP.format("face"))
    head_origin: Origin | None = Field(None, description=ORIGIN_HELP.format("head"))


def read_transcripts(root: Path) -> dict[Session, Transcript]:
    return {
        session: Transcript(clips, list(map(read_utterances, clips)))
        for session, clips in read_clips(root).items()
    }


def read_recordings(
    transcripts: Mapping[Session, Transcript], rows: Mapping[Session, int], options: Options
) -> tuple[list[Recording], dict[str, Any]]:
    """The sessions, and the origin of each kind of box: None where nothing showed it."""
    boxes = {
        session: {kind: [read_boxes(c, kind) for c in transcript.clips] for kind in FIRST_FRAME}
        for session, transcript in transcripts.items()
    }
    found = {
        kind: getattr(options, f"{kind}_origin")
        or find_origin([b for s in boxes if s.split != "test" for b in boxes[s][kind]], kind)
        for kind in FIRST_FRAME
    }
    origins: dict[str, Origin] = {kind: origin or "video" for kind, origin in found.items()}
    recordings = []
    for session, transcript in transcripts.items():
        recording = _recording(session, transcript, rows[session], options)
        frames = recording.rows * FRAMES_PER_ROW
        arrays = box_arrays(boxes.pop(session), origins, transcript.first_frames(options), frames)
        recordings.append(dataclasses.replace(recording, arrays=recording.arrays | arrays))
    return recordings, found


def _recording(session: Session, transcript: Transcript, rows: int, rule: LabelRule) -> Recording:
    spoken = sorted(transcript.spoken(rule), key=lambda item: item.span[1:])
    # There are no word times, so an utterance's words all become known when it ends.
    as_written = transcript.spoken(LabelRule.model_validate({"gaps": rule.gaps}))
    words = [
        Word(item.span.speaker, text, item.end_ms, item.end_ms)
        for item in sorted(as_written, key=lambda item: item.end_ms)
        for text in item.utterance.words
    ]
    addressed = np.array([item.utterance.addressed for item in spoken], bool)
    clips, stretch_starts = _clips(transcript, rows, rule)
    return Recording(
        session.name,
        session.split,
        rows,
        [VIEW],
        [item.span for item in spoken],
        words,
        stretch_starts,
        clips=clips,
        calibration=session.calibration,
        arrays={
            "speech_text": np.array([item.utterance.text for item in spoken], str),
            "speech_targets": addressed.reshape(-1, len(ADDRESSEES)),
        },
    )


def _clips(
    transcript: Transcript, rows: int, rule: LabelRule
) -> tuple[list[Clip], tuple[int, ...]]:
    """The clips, and the rows at which stretches start. A gap that is kept has no media."""
    clips, starts, end, minute = [], {0}, 0, -1
    for source, frame in zip(transcript.clips, transcript.first_frames(rule), strict=True):
        first = frame // FRAMES_PER_ROW
        if source.minute > minute + 1:
            starts |= {end, first}
        if first > end:
            clips.append(Clip(end, 0))
        video, array = str(source.files["video"]), str(source.files["array"])
        sound = video if source.video_has_sound else array
        clips.append(Clip(first, 0, sound, video, array, source.banner))
        end, minute = first + source.frames // FRAMES_PER_ROW, source.minute
    clips = [clip for clip in clips if clip.first_row < rows]
    bounds = itertools.pairwise([*(clip.first_row for clip in clips), rows])
    return (
        [
            clip._replace(rows=past - first)
            for clip, (first, past) in zip(clips, bounds, strict=True)
        ],
        tuple(sorted(start for start in starts if start < rows)),
    )
