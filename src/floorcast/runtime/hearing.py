"""What a policy knows of the present: who spoke when, and whose a transcript's words are."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass

from floorcast.runtime.echo import ECHO_LASTS_S, BackgroundGate, EchoGate
from floorcast.runtime.wording import repeats
from floorcast.timeline.rows import ROW_S

NEVER = -math.inf
BLIP_S = 0.07  # a shorter sound does not break a silence
WORD_S = 0.15  # less speech than this is owed no answer
BREATH_S = 0.5  # speech after a shorter gap goes on with the same bid for the floor
ABOVE_PAUSE = 4  # sound with so many times a pause's power may be speech
OWN_WORDS = 500
# A caller answers in the agent's own words, but seldom with so many of them in a row.
QUOTED_WORDS, LONG_QUOTE_WORDS = 3, 6


@dataclass
class Bid:
    """Others' latest speech, with its short gaps."""

    began_s: float = 0.0
    speech_s: float = 0.0


@dataclass
class Untranscribed:
    """Others' speech that the next transcript may be of."""

    speech_s: float = 0.0
    alone: bool = False  # some of it came when there could be no echo
    claimed: bool = False  # a final transcript has come since


class Hearing:
    def __init__(self) -> None:
        self.time_s = 0.0
        self.others_s = self.wearer_s = self._background_s = NEVER  # when each last spoke
        self.run_s = 0.0  # others' unbroken sound
        self.bid, self.room = Bid(), BackgroundGate()
        self.own_words: collections.deque[str] = collections.deque(maxlen=OWN_WORDS)
        self._echo, self._speech = EchoGate(), Untranscribed()
        self._pause_power = 0.0  # the mean square at the end of the last row

    def follow(
        self,
        time_s: float,
        ticks: list[list[float]],
        powers: list[float],
        speaking: bool | None,
        expected: bool,
        window_s: float,
    ) -> None:
        """Takes one row. A transcript may come up to `window_s` after its speech."""
        self.time_s, step_s = time_s, ROW_S / len(ticks)
        for index, (own, other) in enumerate(ticks):
            tick_s, wearer, others = (
                time_s + (index + 1 - len(ticks)) * step_s,
                own > 0.5,
                other > 0.5,
            )
            if powers:
                flagged = own in (0, 1)  # the detector is never so sure
                others &= not self._echo.is_echo(powers[index], wearer, others, flagged)
                if self.room.is_background(powers[index], others, expected):
                    others, self._background_s = False, tick_s
            if wearer and speaking is None:
                self.wearer_s = tick_s
            self.run_s = self.run_s + step_s if others else 0.0
            if self.run_s > BLIP_S:
                self._hear_others(tick_s, min(self.run_s, tick_s - self.others_s), bool(speaking))
        if speaking:
            self.wearer_s = time_s
        self._pause_power = min(powers[-3:], default=0.0)
        over = self._speech.claimed and self.wearer_s > time_s - ROW_S
        if over or time_s - self.others_s > window_s:
            self._speech = Untranscribed()

    def _hear_others(self, time_s: float, new_s: float, under_wearer: bool) -> None:
        if time_s - new_s - self.others_s > BREATH_S or not self.bid.speech_s:
            self.bid = Bid(time_s - new_s)
        if self._speech.claimed:
            self._speech = Untranscribed(alone=self._speech.alone)
        self.bid.speech_s += new_s
        self._speech.speech_s += new_s
        self._speech.alone |= not under_wearer and time_s - self.wearer_s > ECHO_LASTS_S
        self.others_s = time_s

    def stays_quiet(self, powers: list[float]) -> bool:
        """Whether the last row's pause goes on through these ticks, judged by their loudness."""
        most = max(self.room.threshold, ABOVE_PAUSE * self._pause_power)
        return not self.run_s and max(powers, default=0.0) <= most

    def room_talks(self, within_s: float) -> bool:
        """Whether someone else in the room has been heard to talk so lately."""
        return self.room.talking and self._background_s > self.time_s - within_s

    @property
    def awaits_words(self) -> bool:
        """Whether there was speech that no final transcript has come for."""
        return self.heard_speech and not self._speech.claimed

    @property
    def heard_speech(self) -> bool:
        """Whether there was speech that words which come now can be of."""
        return self._speech.speech_s > BLIP_S

    def claim(self, final: bool) -> float:
        """When the speech of these words ended. In doubt, as late as it can have."""
        known = self.awaits_words and not self.run_s
        self._speech.claimed |= final
        return self.others_s if known else self.time_s + ROW_S

    def is_echo(self, words: Sequence[str], final: bool, window_s: float) -> bool:
        """In doubt, final words are the caller's."""
        speech, echoing = self._speech, self._echo.echoing
        if speech.alone or self.time_s - self.wearer_s > window_s + ECHO_LASTS_S:
            return False
        heard = speech.speech_s > WORD_S * max(1, len(words) / 2)
        if echoing and not heard and not final:
            return True  # the final transcript will tell
        if not self.own_words:
            return echoing and not heard and len(words) >= QUOTED_WORDS
        if not repeats(words, list(self.own_words)):
            return False
        if heard:
            return echoing and (len(words) >= LONG_QUOTE_WORDS or not final)
        return echoing or len(words) >= LONG_QUOTE_WORDS or not final
