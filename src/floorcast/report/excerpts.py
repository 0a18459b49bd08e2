"""Short passages of a stored recording, to hear and read in a page."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.formats.media import probe, read_sound
from floorcast.report.embedding import base64_chunks, encode_sound
from floorcast.timeline.rows import ROW_S

Passage = tuple[float, float]  # start and end in seconds


def transcript(recording: Recording, start_s: float, end_s: float) -> list[tuple[str, str]]:
    """Speaker and text for each run of one person's words, among those that end in the passage."""
    words = [w for w in recording.words if start_s * 1000 < w.end_ms <= end_s * 1000]
    turns = groupby(sorted(words, key=lambda word: word.start_ms), lambda word: word.speaker)
    return [(speaker, " ".join(word.text for word in turn)) for speaker, turn in turns]


def sound_excerpts(recording: Recording, passages: Sequence[Passage]) -> list[str | None]:
    """A data address for each passage, or None where there is no sound."""
    pieces: list[list[np.ndarray]] = [[] for _ in passages]
    rates: dict[int, int] = {}
    for clip in recording.clips:
        first_s, length_s = clip.first_row * ROW_S, clip.rows * ROW_S
        within = {
            index: (max(start_s - first_s, 0), min(end_s - first_s, length_s))
            for index, (start_s, end_s) in enumerate(passages)
            if start_s < first_s + length_s and end_s > first_s
        }
        if not (within and clip.sound):
            continue
        # Media stay outside the store. If they have gone or broken since, the page still stands.
        with contextlib.suppress(FloorcastError, FileNotFoundError):
            rate = probe(Path(clip.sound)).rate
            for index, piece in _cut(Path(clip.sound), rate, within):
                if rates.setdefault(index, rate) == rate:
                    pieces[index].append(piece)
    return [
        sound_address(parts, rates[index]) if parts else None for index, parts in enumerate(pieces)
    ]


def _cut(path: Path, rate: int, passages: dict[int, Passage]) -> Iterator[tuple[int, np.ndarray]]:
    """The pieces of every passage, in one pass over the file."""
    bounds = {index: (round(a * rate), round(b * rate)) for index, (a, b) in passages.items()}
    position, last = 0, max(end for _, end in bounds.values())
    for block in read_sound(path):
        for index, (start, end) in bounds.items():
            piece = block[:, max(start - position, 0) : max(end - position, 0)]
            if piece.size:
                yield index, piece
        position += block.shape[1]
        if position >= last:
            break


def sound_address(blocks: list[np.ndarray], rate: int) -> str:
    file = io.BytesIO()
    encode_sound(file, blocks, rate)
    return "data:audio/mpeg;base64," + "".join(base64_chunks(file))
