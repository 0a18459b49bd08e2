"""A live conversation: push sound as it comes, and get each row as its cutoff passes."""

import math
import numbers
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.media import Picture
from floorcast.frontend.activity import check_mode
from floorcast.frontend.media_rows import KnownWord
from floorcast.frontend.resample import RowResampler
from floorcast.limits import check_duration, check_sound
from floorcast.runtime.encodings import check_encoding
from floorcast.runtime.engine import Engine
from floorcast.runtime.inlets import (
    MAX_WEARER_QUEUE_S,
    Frames,
    PictureQueue,
    Sound,
    WearerQueue,
    WordQueue,
    as_samples,
)
from floorcast.runtime.stages._base import SIDES, Rows
from floorcast.timeline.forecast import Forecast, Peek
from floorcast.timeline.rows import TICK_MS, TICKS, first_row_at

CLOSING_MARKS = re.compile(r"^.*\w(\W*)$")
BLOCK_S = 10  # a longer push is worked through in pieces
BATCH_ROWS = 32  # more at once would not fit the processor's cache
FORGET_AFTER_S = 30
TICKS_PER_S = 1000 // TICK_MS


class _Push(NamedTuple):
    """One push's arguments, checked."""

    others: np.ndarray
    wearer: np.ndarray | None
    flag: bool | None
    pictures: dict[int, Picture]
    odd_bytes: tuple[bytes | None, bytes | None]


class Stream:
    """Made by `Model.stream`. Use one stream from one thread at a time.

    `others` is the clock: time is the number of its samples. While `muted` is true, they count as
    silence.
    """

    def __init__(
        self,
        engine: Engine,
        sample_rate: int,
        wearer_rate: int | None,
        mode: str,
        channels: int,
        encoding: str = "s16",
        wearer_encoding: str | None = None,
    ) -> None:
        self.sample_rate, self.wearer_rate = int(sample_rate), int(wearer_rate or sample_rate)
        check_sound(self.sample_rate, channels, "stream")
        check_sound(self.wearer_rate, 1, "wearer_rate")
        if channels < 1:
            raise FloorcastError(f"a stream has at least one channel, not {channels}")
        self.mode, self.channels, self.muted = check_mode(mode), channels, False
        self.encoding = check_encoding(encoding)
        self.wearer_encoding = check_encoding(wearer_encoding or encoding)
        self._engine = engine
        self.reset()

    def reset(self) -> None:
        """Start a new conversation, at time 0."""
        self._start_at(0)
        self._odd_bytes: tuple[bytes | None, bytes | None] = (None, None)

    def _start_at(self, row: int) -> None:
        self._state = self._engine.new_state(row)
        self._others, self._wearer = RowResampler(self.sample_rate), RowResampler(self.wearer_rate)
        self._queue, self._pictures = WearerQueue(self.wearer_rate), PictureQueue()
        self._flags: list[float] = []  # for each tick of the rows not yet complete
        self._flagged = False  # the wearer has come as a flag
        self._words = WordQueue()
        self._interim_words: dict[str, int] = {}  # how many each side's interim transcript has
        self._turn_score: float | None = None

    @property
    def time_s(self) -> float:
        return self._state.first_row / 5 + self._others.samples / self.sample_rate

    @property
    def wearer_queued_s(self) -> float:
        """How much of the wearer's sound has yet to play."""
        return max(0, self._queue.samples - self._wearer_due) / self.wearer_rate

    def push(
        self,
        others: Sound = b"",
        wearer: Sound | bool | None = None,
        frames: Frames | None = None,
    ) -> Forecast:
        """The rows that this sound completes, often none. A push that raises changes nothing.

        Sound is floats, int16, or bytes in the stream's encoding. `wearer` is sound, which plays
        after any that still waits, or a flag: whether the wearer speaks during this chunk.
        `frames` is one RGB image taken now, or (time_s, image) pairs.
        """
        pieces = self._accept(self._check(others, wearer, frames))
        return Forecast.join([self._engine.advance([self._state], [rows])[0] for rows in pieces])

    def push_words(
        self, text: str, *, wearer: bool = False, final: bool = True, time_s: float | None = None
    ) -> None:
        """New words from a recogniser. They are known from now, or from a later `time_s`.

        Unless `final`, they are an interim transcript, which the side's next one replaces.
        """
        if not isinstance(text, str):
            raise FloorcastError(f"words are a str, not {type(text).__name__}")
        if not isinstance(time_s or 0, numbers.Real) or not math.isfinite(time_s or 0):
            raise FloorcastError(f"words cannot be known from {time_s!r} s")
        row = first_row_at(round((time_s or 0) * 1000)) - self._state.first_row
        side, words = SIDES[not wearer], text.split()
        known = self._interim_words.get(side, 0)
        # With no new word, only how the transcript now ends is news.
        new = " ".join(words[known:]) or CLOSING_MARKS.sub(r"\1", "".join(words[-1:])) or "-"
        if words:
            self._words.put(KnownWord(max(row, self._others.rows), side, new))
        self._interim_words[side] = 0 if final else max(known, len(words))

    def push_turn_score(self, complete: float) -> None:
        """Another detector's probability that others' turn is over. Speech ends its effect."""
        if not 0 <= complete <= 1:
            raise FloorcastError(f"a turn score is a probability, not {complete}")
        bounded = min(max(complete, 0.02), 0.98)
        self._turn_score = math.log(bounded / (1 - bounded))

    def peek(self) -> Peek:
        """What is known of the row that is not complete yet. It changes nothing."""
        sound, size = self._others.waiting, self.sample_rate // TICKS_PER_S
        ticks = sound[: len(sound) // size * size].reshape(-1, size)
        words, enter = self._words.due(self._others.rows + 1), None
        if words or self._turn_score is not None:
            words = [word._replace(row=0) for word in words]
            enter = self._engine.peek(self._state, words, self._turn_score)
        return Peek(self.time_s, enter, (np.vecdot(ticks, ticks) / size).tolist())

    def clear_wearer(self) -> None:
        """Drop the wearer's sound that has not played yet, as when the agent is cut off."""
        if not self._engine.first_person:
            self._play_wearer()
        self._queue, self._odd_bytes = WearerQueue(self.wearer_rate), (self._odd_bytes[0], None)

    def skip(self, seconds: float, wearer: bool | None = None) -> Forecast:
        """Let time pass with no sound from others, as in a gap or behind a mute.

        After 30 s the conversation is forgotten, and only the last 30 s give rows.
        """
        if not seconds >= 0:
            raise FloorcastError(f"cannot skip {seconds} s")
        check_duration(seconds, "skip")
        if seconds > FORGET_AFTER_S + 1:
            end_s = self.time_s + seconds
            self._forget_until(int((end_s - FORGET_AFTER_S) * 5))
            seconds = end_s - self.time_s
        silence = np.zeros((round(seconds * self.sample_rate), self.channels), np.float32)
        return self.push(silence, wearer)

    def _forget_until(self, row: int) -> None:
        passed = row - self._state.first_row
        self._words.take(passed)
        ahead = self._words.take(math.inf)
        self._start_at(row)
        for word in ahead:
            self._words.put(word._replace(row=word.row - passed))

    def _check(self, others: Sound, wearer: Sound | bool | None, frames: Frames | None) -> _Push:
        others_odd, wearer_odd = self._odd_bytes
        samples, others_odd = as_samples(others, self.encoding, self.channels, others_odd, "others")
        seconds = samples.shape[1] / self.sample_rate
        own, flag, pictures = None, None, {}
        if wearer is not None and self._engine.first_person:
            raise FloorcastError("this model finds the wearer itself; push all sound as `others`")
        if isinstance(wearer, (bool, np.bool_)):
            flag = bool(wearer)
        elif wearer is not None:
            own, wearer_odd = as_samples(wearer, self.wearer_encoding, 1, wearer_odd, "wearer")
            waiting_s = (self._queue.samples + own.shape[1]) / self.wearer_rate
            if waiting_s > seconds + MAX_WEARER_QUEUE_S:
                raise FloorcastError(f"the wearer's sound is over {MAX_WEARER_QUEUE_S} s early")
        if frames is not None and self._engine.sees:
            pictures = self._pictures.check(frames, self.time_s, self.time_s + seconds)
        return _Push(samples, own, flag, pictures, (others_odd, wearer_odd))

    def _accept(self, push: _Push) -> Iterator[Rows]:
        """Each piece must go through the engine before the next is drawn."""
        self._odd_bytes = push.odd_bytes
        if push.wearer is not None:
            if self._queue.samples < self._wearer_due:  # silence came first
                self._play_wearer()
            self._queue.put(push.wearer.copy())
        if push.pictures:
            self._pictures.put(push.pictures)
        block = self.sample_rate * BLOCK_S
        for start in range(0, push.others.shape[1], block):
            if rows := self._rows(push.others[:, start : start + block], push.flag):
                yield rows

    @property
    def _wearer_due(self) -> int:
        """Samples that have played, and are still in the queue until their row is complete."""
        rate, others = self.wearer_rate, self._others
        played = max(others.samples * rate // self.sample_rate, -(-others.rows * rate // 5))
        return played - self._wearer.samples

    def _play_wearer(self) -> np.ndarray:
        return self._wearer.push(self._queue.take(self._wearer_due))

    def _ticks_since(self, row: int) -> int:
        return self._others.samples * TICKS_PER_S // self.sample_rate - row * TICKS

    def _rows(self, others: np.ndarray, flag: bool | None) -> Rows | None:
        two_sided, first_row = not self._engine.first_person, self._others.rows
        if flag is not None and not self._flagged:
            self._flagged, self._flags = True, [math.nan] * self._ticks_since(first_row)
        if two_sided and self.channels > 1:
            others = others.mean(axis=0, keepdims=True)
        sound = self._others.push(others * 0 if self.muted else others)
        count, known = self._others.rows - first_row, None
        if self._flagged:
            new_ticks = self._ticks_since(first_row) - len(self._flags)
            self._flags += [math.nan if flag is None else flag] * new_ticks
        if not count:
            return None
        if self._flagged:
            known = np.full((count, TICKS, 2), np.nan, np.float32)
            known[..., 0].flat[:] = self._flags[: count * TICKS]
            del self._flags[: count * TICKS]
        if two_sided:
            sound = np.concatenate([self._play_wearer(), sound])
        words = self._words.take(self._others.rows)
        clock_row = self._state.first_row + first_row
        pictures = self._pictures.take(clock_row, count) if self._engine.sees else []
        score, self._turn_score = self._turn_score, None
        return Rows(first_row, count, self.mode, sound, known, words, pictures, score)


def push_together(
    engine: Engine,
    streams: Sequence[Stream],
    others: Sequence[Sound],
    wearer: Sequence[Sound | bool | None],
) -> list[Forecast]:
    if not len(streams) == len(others) == len(wearer):
        raise FloorcastError("give one chunk for each stream")
    if len(set(streams)) < len(streams) or any(s._engine is not engine for s in streams):
        raise FloorcastError("a batch takes this model's streams, each once")
    parts: list[list[Forecast]] = [[] for _ in streams]
    pushes = []
    for index, (stream, *chunks) in enumerate(zip(streams, others, wearer, strict=True)):
        try:
            pushes.append(stream._check(*chunks, None))  # type: ignore[call-arg, arg-type]
        except FloorcastError as error:
            raise FloorcastError(f"stream {index}: {error}") from None
    for first in range(0, len(streams), BATCH_ROWS):
        members = range(first, min(first + BATCH_ROWS, len(streams)))
        pending = {index: streams[index]._accept(pushes[index]) for index in members}
        while ready := {i: rows for i, source in pending.items() if (rows := next(source, None))}:
            for count in {rows.count for rows in ready.values()}:
                same = [index for index, rows in ready.items() if rows.count == count]
                states = [streams[index]._state for index in same]
                forecasts = engine.advance(states, [ready[index] for index in same])
                for index, forecast in zip(same, forecasts, strict=True):
                    parts[index].append(forecast)
    return [Forecast.join(own) for own in parts]
