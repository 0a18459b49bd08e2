"""Sound, pictures and words cut into rows: what every extractor is fed, offline or live."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.formats.media import Picture, probe, read_pictures, read_sound
from floorcast.frontend.resample import ROW_SAMPLES, RowResampler
from floorcast.timeline.rows import ROW_MS

PICTURES_PER_ROW = 4
PICTURE_MS = ROW_MS // PICTURES_PER_ROW


class KnownWord(NamedTuple):
    row: int  # the first row that knows it, counted as `MediaRows.first_row` is
    speaker: str
    text: str


@dataclass(frozen=True)
class MediaRows:
    """Consecutive rows of one stretch."""

    first_row: int  # counted from the stretch's start
    sound: np.ndarray  # [channels, 3200 * rows] float32 at 16 kHz
    # Four a row, 50 ms apart: the newest frame from before each instant, the last being the cutoff.
    pictures: Sequence[Picture | None] = ()
    words: Sequence[KnownWord] = field(default=())

    def __len__(self) -> int:
        return self.sound.shape[1] // ROW_SAMPLES


def picture_slot(time_s: float) -> int:
    """The first of the 50-ms slots that may show a frame taken at `time_s`."""
    return round(time_s * 1e6) // (PICTURE_MS * 1000)


def slotted_pictures(path: Path, banner: int = 0) -> Iterator[Picture | None]:
    """The picture for each slot, without end. A dropped frame leaves the one before in place."""
    slot, newest = 0, None
    for time_s, picture in read_pictures(path, banner):
        yield from itertools.repeat(newest, picture_slot(time_s) - slot)
        slot, newest = max(slot, picture_slot(time_s)), picture
    yield from itertools.repeat(newest)


def load_sound(path: Path) -> np.ndarray:
    """A short file whole: [channels, samples] at 16 kHz, its last row filled with silence."""
    info = probe(path)
    resampler = RowResampler(info.rate)
    rows = [resampler.push(block) for block in read_sound(path)]
    filling = np.zeros((info.channels, -(-info.rate // 5) - 1), np.float32)
    return np.concatenate([*rows, resampler.push(filling)], axis=1)
