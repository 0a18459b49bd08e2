"""What a stream is given, checked and held until its row is complete. Every buffer is bounded."""

import bisect
import collections
import operator
from collections.abc import Iterable

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import PICTURES_PER_ROW, KnownWord, picture_slot
from floorcast.runtime.encodings import INT16_STEP, decode, is_sound_file

Sound = np.ndarray | bytes | bytearray | memoryview | list[float]
Frames = np.ndarray | Iterable[tuple[float, np.ndarray | Picture]]

MAX_WEARER_QUEUE_S = 300
JITTER_S, LATE_FOR_S = 0.15, 1
MAX_FRAMES_AHEAD = 400
LOUDEST = 64.0  # float sound may pass full scale, but not by this much
MAX_WORDS_AHEAD = 100_000
_ROW = operator.attrgetter("row")


def as_samples(
    sound: Sound, encoding: str, channels: int, odd_bytes: bytes | None, what: str
) -> tuple[np.ndarray, bytes | None]:
    """[channels, N] float32, and the bytes of a sample that is not whole yet. NaN is silence.

    `odd_bytes` is None until the first bytes come.
    """
    if isinstance(sound, (bytes, bytearray)) or (
        isinstance(sound, memoryview) and sound.itemsize == 1  # a wider one knows its type
    ):
        data = (odd_bytes or b"") + bytes(sound)
        if odd_bytes is None and is_sound_file(data):
            raise FloorcastError(f"{what} is a sound file; give raw samples")
        samples, rest = decode(data, encoding, channels)
        odd_bytes = rest if data else odd_bytes
        if encoding == "f32":
            samples = _in_range(samples, what, "check its encoding")
        return samples.T, odd_bytes
    samples = np.asarray(sound)
    if samples.shape[1:] != (channels,) and not (samples.ndim == 1 and channels == 1):
        raise FloorcastError(
            f"{what} has the shape {samples.shape}; expected [samples] or [samples, {channels}]"
        )
    samples = samples.reshape(-1, channels).T
    if samples.dtype == np.int16:
        return samples * INT16_STEP, odd_bytes
    if samples.dtype.kind != "f":
        raise FloorcastError(f"{what} holds {samples.dtype}; expected floats, int16 or bytes")
    samples = _in_range(samples, what, "scale floats, or give int16")
    return samples.astype(np.float32, copy=False), odd_bytes


def _in_range(samples: np.ndarray, what: str, advice: str) -> np.ndarray:
    if samples.size and not np.abs(samples).max() <= LOUDEST:
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        if np.abs(samples).max() > LOUDEST:
            raise FloorcastError(f"{what} is far outside -1 to 1; {advice}")
    return samples


class WordQueue:
    """Words in the order in which they become known."""

    def __init__(self) -> None:
        self._words: list[KnownWord] = []

    def put(self, word: KnownWord) -> None:
        if len(self._words) >= MAX_WORDS_AHEAD:
            raise FloorcastError(f"over {MAX_WORDS_AHEAD:,} words are ahead of the sound")
        bisect.insort(self._words, word, key=_ROW)

    def due(self, before_row: float) -> list[KnownWord]:
        return self._words[: bisect.bisect_left(self._words, before_row, key=_ROW)]

    def take(self, before_row: float) -> list[KnownWord]:
        due = self.due(before_row)
        del self._words[: len(due)]
        return due


class WearerQueue:
    """The wearer's sound, which may come early and then plays out on the stream's clock.

    A live channel that stalls and then catches up would stay late for ever. It shows as a backlog
    that stays as long as the stall was, where early speech would run down; that backlog is dropped.
    """

    def __init__(self, rate: int) -> None:
        self._chunks: collections.deque[np.ndarray] = collections.deque()
        self.samples = 0
        self._rate = rate
        self._stall = 0  # samples of silence given in the latest dry spell
        self._dry = False
        self._late_for: int | None = None

    def put(self, samples: np.ndarray) -> None:
        """Takes the array as its own."""
        if samples.size:
            self._chunks.append(samples)
            self.samples += samples.shape[1]

    def take(self, count: int) -> np.ndarray:
        """[1, count]; silence where the queue runs dry."""
        missing = count - self.samples
        if missing > 0:
            self._stall = self._stall * self._dry + missing
        self._dry = missing > 0 or (self._dry and not count)
        taken, jitter = self._pop(count), JITTER_S * self._rate
        if abs(self.samples - self._stall) < jitter < self._stall / 2:
            self._late_for = 0 if self._late_for is None else self._late_for + count
            if self._late_for >= LATE_FOR_S * self._rate:
                self._pop(min(self._stall, self.samples))
                self._stall, self._late_for = 0, None
        else:
            self._late_for = None
        return taken

    def _pop(self, count: int) -> np.ndarray:
        taken, missing = [], count
        while missing and self._chunks:
            chunk = self._chunks.popleft()
            if chunk.shape[1] > missing:
                self._chunks.appendleft(chunk[:, missing:])
                chunk = chunk[:, :missing]
            taken.append(chunk)
            missing -= chunk.shape[1]
        self.samples -= count - missing
        return np.concatenate([*taken, np.zeros((1, missing), np.float32)], axis=1)


class PictureQueue:
    """Frames by 50-ms slot. A slot with no new frame shows the one before."""

    def __init__(self) -> None:
        self._by_slot: dict[int, Picture] = {}
        self._newest: Picture | None = None

    def check(self, frames: Frames, now_s: float, end_s: float) -> dict[int, Picture]:
        stamped = [(now_s, frames)] if isinstance(frames, np.ndarray) else frames
        slots = {
            picture_slot(time_s): (frame if isinstance(frame, Picture) else Picture.from_rgb(frame))
            for time_s, frame in stamped
        }
        if sum(slot > picture_slot(end_s) for slot in self._by_slot | slots) > MAX_FRAMES_AHEAD:
            raise FloorcastError(f"over {MAX_FRAMES_AHEAD} frames are ahead of the sound")
        return slots

    def put(self, slots: dict[int, Picture]) -> None:
        self._by_slot |= slots

    def take(self, first_row: int, rows: int) -> list[Picture | None]:
        first = first_row * PICTURES_PER_ROW
        for late in sorted(slot for slot in self._by_slot if slot < first):
            self._newest = self._by_slot.pop(late)
        pictures = []
        for slot in range(first, first + rows * PICTURES_PER_ROW):
            self._newest = self._by_slot.pop(slot, self._newest)
            pictures.append(self._newest)
        return pictures
