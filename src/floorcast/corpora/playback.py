"""Play a recording's stretch as rows of media, in constant memory."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from floorcast.corpora.recording import Clip, Recording
from floorcast.errors import FloorcastError
from floorcast.formats.media import Picture, probe, read_sound
from floorcast.frontend.media_rows import (
    PICTURES_PER_ROW,
    KnownWord,
    MediaRows,
    slotted_pictures,
)
from floorcast.frontend.resample import ROW_SAMPLES, RowResampler

Hearing = Literal["nothing", "sound", "array"]


def play(
    recording: Recording, stretch: range, hears: Hearing, sees: bool, block_rows: int
) -> Iterator[MediaRows]:
    """Blocks of `block_rows` rows; only the last is shorter."""
    clips = [clip for clip in recording.clips if clip.first_row in stretch]
    if (hears != "nothing" or sees) and sum(clip.rows for clip in clips) != len(stretch):
        raise FloorcastError(f"{recording.name} has no media to extract this feature from")
    redacted = not any(clip.sound or clip.video for clip in clips)
    sound = (
        _silence(recording, hears)
        if redacted or hears == "nothing"
        else _sound_rows(recording, clips, hears)
    )
    pictures = itertools.repeat(None) if redacted else _pictures(recording, clips)
    words: dict[int, list[KnownWord]] = {}
    for word in recording.words:
        if word.row in stretch:
            known = KnownWord(word.row - stretch.start, word.speaker, word.text)
            words.setdefault(known.row // block_rows, []).append(known)
    for first_row in range(0, len(stretch), block_rows):
        rows = min(block_rows, len(stretch) - first_row)
        yield MediaRows(
            first_row,
            np.concatenate(list(itertools.islice(sound, rows)), axis=1),
            list(itertools.islice(pictures, rows * PICTURES_PER_ROW if sees else 0)),
            words.get(first_row // block_rows, []),
        )


def _silence(recording: Recording, hears: Hearing) -> Iterator[np.ndarray]:
    """With as many channels as the recording has elsewhere."""
    heard = next((getattr(clip, hears, None) for clip in recording.clips if clip.sound), None)
    channels = probe(Path(heard)).channels if heard else 0
    return itertools.repeat(np.zeros((channels, ROW_SAMPLES), np.float32))


def _sound_rows(recording: Recording, clips: list[Clip], hears: str) -> Iterator[np.ndarray]:
    resampler = None
    for clip in clips:
        name = clip.array if hears == "array" else clip.sound
        if name is None:
            what = "microphone array" if hears == "array" else "sound"
            raise FloorcastError(f"{clip.video or recording.name} has no {what}")
        info = probe(Path(name))
        if resampler is None or resampler.rate != info.rate:
            resampler = RowResampler(info.rate)
        # Encoders pad or trim a clip's end; the annotations say how long it is.
        padding = np.zeros((info.channels, info.rate), np.float32)
        left = -(-(resampler.rows + clip.rows) * info.rate // 5) - resampler.samples
        for block in itertools.chain(read_sound(Path(name)), [padding]):
            rows = resampler.push(block[:, :left])
            for start in range(0, rows.shape[1], ROW_SAMPLES):
                yield rows[:, start : start + ROW_SAMPLES]
            left -= block.shape[1]
            if left <= 0:
                break
        else:
            raise FloorcastError(f"{name} is shorter than when the store was prepared")


def _pictures(recording: Recording, clips: list[Clip]) -> Iterator[Picture | None]:
    for clip in clips:
        if clip.video is None:
            raise FloorcastError(f"{recording.name} has no video")
        slots = slotted_pictures(Path(clip.video), clip.banner)
        yield from itertools.islice(slots, clip.rows * PICTURES_PER_ROW)
