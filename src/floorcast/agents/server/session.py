"""One call to the server: what its messages mean, apart from how they travel."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from floorcast.errors import FloorcastError
from floorcast.runtime.encodings import sample_bytes
from floorcast.runtime.inlets import as_samples
from floorcast.runtime.model import Model
from floorcast.runtime.monitor import as_json
from floorcast.runtime.policy import Decision, Policy
from floorcast.runtime.states import State
from floorcast.settings import Settings
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_MS

MAX_TEXT_CHARACTERS = 8192
MAX_WORDS_PER_ROW = 500  # they are read in a step that other calls share
ROWS_PER_S = 1000 // ROW_MS

Piece = tuple[np.ndarray, np.ndarray | bool | None]  # others and the wearer, as a stream takes them


class Query(Settings):
    sample_rate: int
    channels: int = Field(default=1, ge=1, le=2)
    encoding: str = "s16"
    mode: Literal["pair", "group"] = "pair"
    preset: str | None = None


class Message(Settings):
    """A client's text message. Its parts take effect in this order."""

    policy: dict[str, Any] | None = None
    speaking: bool | None = None
    words: str | None = None
    wearer: bool = False  # whose words they are
    final: bool = True
    addressed: bool = False
    request_floor_s: float | None = None
    end: bool = False

    @classmethod
    def from_text(cls, text: str) -> "Message":
        if len(text) > MAX_TEXT_CHARACTERS:
            raise FloorcastError(f"a text message has at most {MAX_TEXT_CHARACTERS} characters")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise FloorcastError("a text message is a JSON object; send sound as binary")
        return cls.parse(fields, "message")


class Session:
    """Sound waits here until it completes a row, or until a decision may hang on it."""

    def __init__(self, model: Model, query: Mapping[str, str]) -> None:
        self.query = asked = Query.parse(query, "query")
        self.stream = model.stream(asked.sample_rate, mode=asked.mode)
        self.policy = Policy.for_model(model, asked.preset, asked.mode)
        self._frame_bytes = sample_bytes(asked.encoding) * asked.channels
        self.bytes_per_s = self._frame_bytes * asked.sample_rate
        self._sound = bytearray()
        self._taken = self._rows = self._words = 0
        self._speaking: bool | None = None

    def add_sound(self, sound: bytes) -> None:
        self._sound += sound

    @property
    def has_sound(self) -> bool:
        return len(self._sound) >= self._frame_bytes

    @property
    def due(self) -> bool:
        waiting = self.policy.state is State.WAITING
        return self.has_sound if waiting else len(self._sound) >= self._bytes_to_cutoff

    @property
    def _bytes_to_cutoff(self) -> int:
        cutoff = -(-(self._rows + 1) * self.query.sample_rate // ROWS_PER_S)
        return cutoff * self._frame_bytes - self._taken

    def take(self) -> Piece:
        """The sound that waits, up to the next cutoff."""
        size = min(len(self._sound) // self._frame_bytes * self._frame_bytes, self._bytes_to_cutoff)
        encoding, channels = self.query.encoding, self.query.channels
        # The first bytes may be a file's header, which takes more than one piece to tell.
        sound = bytes(self._sound[: size if self._taken else None])
        samples, _ = as_samples(sound, encoding, channels, b"" if self._taken else None, "sound")
        samples = samples[:, : size // self._frame_bytes]
        del self._sound[:size]
        self._taken += size
        return samples[0], samples[1] if channels == 2 else self._speaking

    def decide(self, rows: Forecast) -> list[tuple[Decision, str]]:
        """What follows from a piece's rows, of which there is one at most, and its JSON."""
        if len(rows):
            self._rows, self._words = self._rows + 1, 0
        decided = [(each, as_json(rows, each)) for each in self.policy.decide(rows, self._speaking)]
        return decided or self.decide_now()

    def decide_now(self) -> list[tuple[Decision, str]]:
        decisions = self.policy.decide_now(self.stream, self._speaking)
        return [(each, json.dumps(each._asdict())) for each in decisions]

    def follow(self, message: Message) -> None:
        if message.policy is not None:
            if "self" in message.policy or not isinstance(message.policy.get("preset", ""), str):
                raise FloorcastError("policy: give a preset's name, or settings")
            self.policy.configure(**message.policy)
        if message.speaking is not None:
            self._speaking = message.speaking
        if message.words is not None:
            self._hear_words(message.words, message.wearer, message.final)
        if message.addressed:
            self.policy.addressed()
        if message.request_floor_s is not None:
            self.policy.request_floor(message.request_floor_s)

    def _hear_words(self, text: str, wearer: bool, final: bool) -> None:
        if self._words + len(text.split()) > MAX_WORDS_PER_ROW:
            raise FloorcastError(f"at most {MAX_WORDS_PER_ROW} words may come within one row")
        self._words += len(text.split())
        if self.policy.push_words(text, wearer=wearer, final=final).kind != "echo":
            self.stream.push_words(text, wearer=wearer, final=final)
