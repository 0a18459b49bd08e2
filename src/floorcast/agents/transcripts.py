"""The rule that no caller's words are lost.

Every final transcript is kept until it is delivered to the context. There are two other ways out,
and both are reported: it is the agent's own echo, or it is an acknowledgement after which the agent
spoke for over 2 s more.
"""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from floorcast.runtime.policy import REPLY_S, Words

SPANS = 100  # of the agent's speech; forgetting one can only keep more words


class LeftOut(NamedTuple):
    text: str
    reason: Literal["echo", "acknowledgement"]
    time_s: float  # when the transcript came


@dataclass(eq=False)
class Transcript:
    text: str
    time_s: float
    words: Words
    source: Any = None  # the framework's own object


class Transcripts:
    def __init__(self) -> None:
        self._kept: list[Transcript] = []
        self._left_out: list[LeftOut] = []
        self._spoken: collections.deque[list[float]] = collections.deque(maxlen=SPANS)

    @property
    def kept(self) -> tuple[Transcript, ...]:
        """Those still to be delivered, in order."""
        return tuple(self._kept)

    def add(self, transcript: Transcript) -> None:
        if transcript.words.kind == "echo":
            self._left_out.append(LeftOut(transcript.text, "echo", transcript.time_s))
        else:
            self._kept.append(transcript)
            self._leave_out_backchannels()

    def agent_spoke(self, start_s: float, end_s: float) -> None:
        if self._spoken and start_s <= self._spoken[-1][1]:
            self._spoken[-1][1] = end_s
        else:
            self._spoken.append([start_s, end_s])
        self._leave_out_backchannels()

    def deliver(self, transcripts: Sequence[Transcript]) -> None:
        self._kept = [each for each in self._kept if each not in transcripts]

    def take_left_out(self) -> list[LeftOut]:
        taken, self._left_out = self._left_out, []
        return taken

    def _leave_out_backchannels(self) -> None:
        if any(each.words.kind == "speech" for each in self._kept):
            return  # "Yes." and "But not today." are one turn
        for each in self.kept:
            ended_s = each.words.ended_s
            if sum(max(0, end - max(start, ended_s)) for start, end in self._spoken) > REPLY_S:
                self._kept.remove(each)
                self._left_out.append(LeftOut(each.text, "acknowledgement", each.time_s))
