"""Forecast a whole file: a stream with fresh state, fed as fast as it decodes."""

from collections.abc import Iterator

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.media import MediaInfo, Picture, read_pictures, read_sound
from floorcast.runtime.conversation import Conversation
from floorcast.runtime.engine import Engine
from floorcast.runtime.stages._base import Transcript
from floorcast.runtime.stream import BLOCK_S, Stream
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_S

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


def _from_annotations(engine: Engine, given: Conversation) -> Iterator[Forecast]:
    if engine.needs_media:
        raise FloorcastError(f"{given.path}: this model needs sound or video, not an RTTM")
    views = [Transcript(given.spans or [], given.words, given.wearer, given.mode, given.rows or 0)]
    for stage in engine.stages:
        views = stage.prepare(views)
    states = [engine.new_state() for _ in views]
    for batch in zip(*(view.blocks(ANNOTATED_BLOCK_ROWS) for view in views), strict=True):
        yield engine.advance(states, batch)[0]


def _from_media(engine: Engine, conversation: Conversation, info: MediaInfo) -> Iterator[Forecast]:
    stream = Stream(
        engine, info.rate, None, conversation.mode, info.channels if engine.first_person else 1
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
            if engine.first_person:
                yield stream.push(block.T, None, frames)
            else:
                yield stream.push(_mix(block[~own]), _mix(block[own]), frames)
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
