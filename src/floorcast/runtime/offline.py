"""Forecast a whole file: a stream with fresh state, fed as fast as it decodes."""

import bisect
from collections.abc import Collection, Iterator

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.media import MediaInfo, Picture, read_pictures, read_sound
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.media_rows import HeardWord
from floorcast.runtime.conversation import Conversation
from floorcast.runtime.engine import SIDES, Engine, Rows
from floorcast.runtime.stream import BLOCK_S, Stream
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_S, Span, Word
from floorcast.voice.seats import seat_people

ANNOTATED_BLOCK_ROWS = 512
VIDEO_BLOCK_S = 2  # decoded frames are large


def forecast_file(engine: Engine, conversation: Conversation) -> Forecast:
    if conversation.media is None:
        parts = _from_annotations(engine, conversation)
    else:
        parts = _from_media(engine, conversation, conversation.media)
    forecast = Forecast.join(list(parts))[: conversation.rows]
    if not len(forecast):
        raise FloorcastError(f"{conversation.path}: shorter than one row of {ROW_S} s")
    return forecast


def _from_annotations(engine: Engine, conversation: Conversation) -> Iterator[Forecast]:
    if engine.needs_media or not engine.listener:
        raise FloorcastError(f"{conversation.path}: this model needs sound or video, not an RTTM")
    spans, wearer, mode = conversation.spans or [], conversation.wearer, conversation.mode
    words, count = sorted(conversation.words, key=lambda word: word.row), conversation.rows or 0
    readings = engine.reader.read(words, {}) if engine.reader else None
    seating = seat_people(spans, words, wearer, mode, count) if engine.has_seats else None
    seated = None if seating is None else seating.seated[0]
    views = [_blocks(spans, words, wearer, count, readings, seated)]
    states = [engine.new_state(mode)]
    if seating is not None:
        for seat, seated in enumerate(seating.seated[1:], 1):
            own = seating.wearer(seat)
            views.append(_blocks(seating.speech, seating.words, own, count, readings, seated))
            states.append(engine.new_state("group"))
    for batch in zip(*views, strict=True):
        yield engine.advance(states, batch)[0]


def _blocks(
    spans: list[Span],
    words: list[Word],
    wearer: Collection[str],
    count: int,
    readings: np.ndarray | None,
    seated: np.ndarray | None,
) -> Iterator[Rows]:
    ticks, past = activity_ticks(spans, wearer, count), 0
    for first in range(0, count, ANNOTATED_BLOCK_ROWS):
        rows = slice(first, first + ANNOTATED_BLOCK_ROWS)
        known = slice(past, past := bisect.bisect_left(words, rows.stop, key=lambda word: word.row))
        yield Rows(
            len(ticks[rows]),
            None,
            ticks[rows],
            [HeardWord(w.row, SIDES[w.speaker not in wearer], w.text) for w in words[known]],
            readings=None if readings is None else readings[known],
            seated=None if seated is None else seated[rows],
        )


def _from_media(engine: Engine, conversation: Conversation, info: MediaInfo) -> Iterator[Forecast]:
    stream = Stream(
        engine, info.rate, None, conversation.mode, 1 if engine.listener else info.channels
    )
    own = np.array([f"ch{channel}" in conversation.wearer for channel in range(info.channels)])
    words = sorted(conversation.words, key=lambda word: word.row)[::-1]
    pictures = read_pictures(conversation.path) if engine.sees else iter(())
    upcoming = next(pictures, None)
    block_s = VIDEO_BLOCK_S if engine.sees else BLOCK_S
    for block in _in_blocks(read_sound(conversation.path), info.rate * block_s):
        end_s = stream.time_s + block.shape[1] / info.rate
        while words and words[-1].row * ROW_S <= end_s:
            word = words.pop()
            time_s = (word.row + 1) * ROW_S
            stream.push_words(word.text, wearer=word.speaker in conversation.wearer, time_s=time_s)
        frames: list[tuple[float, np.ndarray | Picture]] = []
        while upcoming and upcoming[0] < end_s:
            frames.append(upcoming)
            upcoming = next(pictures, None)
        try:
            if engine.listener:
                yield stream.push(_mix(block[~own]), _mix(block[own]), frames)
            else:
                yield stream.push(block.T, None, frames)
        except FloorcastError as error:
            raise FloorcastError(f"{conversation.path}: {error}") from None
        if conversation.rows is not None and end_s > conversation.rows * ROW_S:
            break


def _mix(channels: np.ndarray) -> np.ndarray:
    return channels.sum(axis=0) / max(1, len(channels))


def _in_blocks(pieces: Iterator[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Long pushes of whole rows cost the least."""
    held: list[np.ndarray] = []
    for piece in pieces:
        held.append(piece)
        while sum(part.shape[1] for part in held) >= samples:
            block, *held = np.split(np.concatenate(held, axis=1), [samples], axis=1)
            yield block
    if held:
        yield np.concatenate(held, axis=1)
