"""Whether a recogniser has yet to send the words of some speech."""

import collections
import math
from dataclasses import dataclass

MARGIN_S = 0.3
BRIEF_S = 0.8  # a shorter sound may well be a cough
FORGET_S = 5


@dataclass
class Stretch:
    start_s: float
    end_s: float = math.inf
    has_words: bool = False


class Recogniser:
    """It is told of speech as a voice activity detector finds it, and of each transcript."""

    def __init__(self) -> None:
        self.declared_s = 0.0  # the longest that it says it takes; 0 if it has not said
        self._observed_s: collections.deque[float] = collections.deque([0.0], maxlen=4)
        self._stretches: list[Stretch] = []  # those whose transcript is not known to be complete
        self._interim_s = self._complete_s = -math.inf

    @property
    def delay_s(self) -> float:
        return max(self.declared_s, *self._observed_s)

    def speech_started(self, time_s: float) -> None:
        self._stretches = [s for s in self._stretches if time_s - s.end_s < FORGET_S + self.delay_s]
        self._stretches.append(Stretch(time_s))

    def speech_stopped(self, end_s: float) -> None:
        if self._stretches and self._stretches[-1].end_s == math.inf:
            self._stretches[-1].end_s = end_s
            if self._complete_s >= end_s:  # the recogniser was quicker than the detector
                self._stretches.pop()

    def interim(self, time_s: float) -> None:
        self._interim_s, self._complete_s = time_s, -math.inf

    def final(self, time_s: float, complete: bool) -> None:
        """`complete` is the recogniser's word that no more will come for this speech."""
        self._interim_s = -math.inf
        ended = [s for s in self._stretches if s.end_s <= time_s]
        if not ended:
            self._complete_s = time_s if complete else -math.inf
            return
        # A slow recogniser's words are for the oldest speech that they can still be for.
        own = next((s for s in ended if time_s - s.end_s <= self.delay_s + MARGIN_S), ended[-1])
        if not own.has_words:
            self._observed_s.append(min(time_s - own.end_s, FORGET_S))
        own.has_words = True
        done = complete or not self.declared_s
        self._stretches = self._stretches[self._stretches.index(own) + done :]

    def is_due(self, time_s: float) -> bool:
        """Whether more words may be on their way."""
        if time_s < self._interim_s + self.delay_s + 1:
            return True
        return any(time_s < s.end_s + self._wait_s(s) for s in self._stretches)

    def wordless_since_s(self) -> float | None:
        """When the latest sounds began, if they were all brief and gave no words."""
        brief = all(self._is_brief(s) for s in self._stretches)
        return self._stretches[0].start_s if self._stretches and brief else None

    def forget(self) -> None:
        self._stretches = [s for s in self._stretches if s.end_s == math.inf]

    def _is_brief(self, stretch: Stretch) -> bool:
        return not stretch.has_words and stretch.end_s - stretch.start_s < BRIEF_S

    def _wait_s(self, stretch: Stretch) -> float:
        usual_s = max(self._observed_s) + MARGIN_S
        if not self.declared_s:
            return usual_s
        if self._is_brief(stretch):
            return min(usual_s, self.delay_s + MARGIN_S)
        return self.delay_s if stretch.has_words else self.delay_s + MARGIN_S
