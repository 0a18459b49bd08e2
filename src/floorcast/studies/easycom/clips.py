"""Find each session's clips, and read the headers of their media. Nothing is decoded."""

import re
from pathlib import Path
from typing import NamedTuple

from floorcast.errors import FloorcastError
from floorcast.formats.lfs import refuse_pointer
from floorcast.formats.media import probe
from floorcast.studies.easycom.sessions import (
    FRAMES_PER_ROW,
    FRAMES_PER_S,
    SESSIONS,
    SYNTHETIC,
    Session,
)

TRANSCRIPTS = "Speech_Transcriptions"
FOLDERS = {
    "video": ("Video_Compressed", ".mp4"),
    "array": ("Glasses_Microphone_Array_Audio", ".wav"),
    "transcript": (TRANSCRIPTS, ".json"),
    "face": ("Face_Bounding_Boxes", ".json"),
    "head": ("Head_Bounding_Boxes", ".json"),
}
STEM = re.compile(r"\d\d-\d\d-\d\d\d")
ARRAY_CHANNELS = 6
LENGTH_SLACK_S = 0.5  # encoders pad a video's sound


class SourceClip(NamedTuple):
    minute: int
    files: dict[str, Path]  # by the keys of FOLDERS
    frames: int
    banner: int
    camera: tuple[int, int]  # width and height, without the banner
    video_has_sound: bool


def read_clips(root: Path) -> dict[Session, list[SourceClip]]:
    files = {session: _list_files(root, session) for session in SESSIONS}
    if not (root / SYNTHETIC).exists():
        _check_inventory(root, files)
    clips = {s: [_read_clip(stem, paths) for stem, paths in files[s].items()] for s in SESSIONS}
    for session in clips.values():
        full = max(clip.frames for clip in session)
        for clip in session[:-1]:
            if clip.frames != full or full % FRAMES_PER_ROW:
                raise FloorcastError(
                    f"{clip.files['array']} has {clip.frames} frames, but every clip before a "
                    f"session's last must be of full length and whole rows (the longest has {full})"
                )
    return clips


def _list_files(root: Path, session: Session) -> dict[str, dict[str, Path]]:
    """Each clip's files, in time order."""
    folders = {kind: root / folder / session.name for kind, (folder, _) in FOLDERS.items()}
    for folder in folders.values():
        if not folder.is_dir():
            raise FloorcastError(f"{folder} is missing; all twelve sessions are needed")
    stems = {path.stem for folder in folders.values() for path in folder.iterdir()}
    clips = {
        stem: {kind: folders[kind] / f"{stem}{ending}" for kind, (_, ending) in FOLDERS.items()}
        for stem in sorted(filter(STEM.fullmatch, stems))
    }
    if not clips:
        raise FloorcastError(f"{folders['video']} has no clips, which are named like 01-00-288")
    for path in (path for files in clips.values() for path in files.values()):
        if not path.is_file():
            raise FloorcastError(f"{path} is missing, though the clip has other files")
        refuse_pointer(path)
    return clips


def _check_inventory(root: Path, files: dict[Session, dict[str, dict[str, Path]]]) -> None:
    """A clip that is lost from every folder would pass for a redaction or an early end."""
    minutes = {session: {int(stem[:2]) for stem in stems} for session, stems in files.items()}
    if 2 * sum(found == session.minutes for session, found in minutes.items()) < len(SESSIONS):
        return  # other recordings in EasyCom's layout
    for session, found in minutes.items():
        for minute in sorted(session.minutes - found):
            path = root / FOLDERS["video"][0] / session.name / f"{minute:02}-00-*.mp4"
            raise FloorcastError(f"{path} is missing, as are that published clip's other files")


def _read_clip(stem: str, files: dict[str, Path]) -> SourceClip:
    video, array = probe(files["video"]), probe(files["array"])
    if array.channels != ARRAY_CHANNELS or not array.duration_s:
        raise FloorcastError(
            f"{files['array']} has {array.channels} channels and {array.duration_s or 0:g} s; "
            f"expected the sound of {ARRAY_CHANNELS} microphones"
        )
    width = round(video.height * 16 / 9)
    if not 0 < width <= video.width:
        raise FloorcastError(
            f"{files['video']} is {video.width} x {video.height}; expected a 16:9 camera image, "
            "with any banner on its left"
        )
    if abs((video.duration_s or 0) - array.duration_s) > LENGTH_SLACK_S:
        raise FloorcastError(
            f"{files['video']} lasts {video.duration_s or 0:.2f} s and {files['array']} "
            f"{array.duration_s:.2f} s; one of them is cut short"
        )
    frames = round(array.duration_s * FRAMES_PER_S)
    camera = (width, video.height)
    return SourceClip(int(stem[:2]), files, frames, video.width - width, camera, bool(video.rate))
