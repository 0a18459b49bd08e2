"""Sound that is not the caller's, told by its loudness: the wearer's echo, and others nearby."""

import collections
import math

from floorcast.timeline.rows import TICK_MS

TICK_S = TICK_MS / 1000
ECHO_LASTS_S, SMOOTHING_S = 0.6, 0.1
BELOW_OTHERS_DB = 8  # an echo is at least this far below others' loudest
LEAST_MARGIN_DB, USUAL_MARGIN_DB, MOST_MARGIN_DB = 3, 6, 8  # speech is this far above the echo
# Decibels a second.
PEAK_FALLS, OTHERS_FALL, ECHO_RISES, ECHO_FALLS, FLOOR_RISES = 30, 0.3, 12, 1, 3
SPEECH_RAISES = 1  # what passes for speech may yet be an echo that has grown
SPEECH_FADES_S = 0.4  # as a word dies away it passes the echo's level, and is still no echo
ONSET_S, LEARNING_S = 0.8, 1.2  # sound that starts with the wearer's first words is their echo
GONE_DB, GONE_S = 12, 1.5  # an echo that stays this far below its estimate has gone
# The check also silences quiet speech, so it acts only while the detector seems to be fooled: while
# what it hears under the wearer has been at the echo's level for this share of the time.
FOOLED, FOOLED_AT_FIRST, FOOLED_MEMORY_S = 0.12, 0.25, 8
AUDIBLE_DB, ABOVE_FLOOR_DB, AUDIBLE_SHARE, AUDIBLE_MEMORY_S = -55, 10, 0.3, 3

BACKGROUND = 10 ** (-20 / 10)  # a voice this far below the caller's vowels is someone else's
VOWEL = 10 ** (-10 / 10)  # a tick further below them says nothing of their level
HOLD_TICKS = 5  # a word's weak sounds follow its loud ones
CALLER_MEMORY_S, ROOM_MEMORY_S, ROOM_TALK_S = 4, 10, 0.3


class EchoGate:
    """Echo is well below how loudly others have spoken, and near what is usual under the wearer."""

    def __init__(self) -> None:
        self._power = 0.0
        self._peak_db = self._others_db = self._echo_db = -math.inf
        self._floor_db = self._since_wearer_s = self._since_speech_s = math.inf
        self._under_wearer_s = self._gone_s = self._audible = 0.0
        self._learns_until_s = ONSET_S  # of the time under the wearer
        self._sounded = self._guessed = False
        self._fooled = FOOLED_AT_FIRST

    @property
    def echoing(self) -> bool:
        """Whether others' channel has had sound for much of the time that the wearer spoke."""
        return self._audible > AUDIBLE_SHARE

    def is_echo(self, power: float, wearer: bool, others: bool, flagged: bool) -> bool:
        """Takes each tick's mean square on others' channel, and who was heard to speak."""
        self._power += (power - self._power) * TICK_S / SMOOTHING_S
        level_db = 10 * math.log10(self._power + 1e-10)
        self._peak_db = max(level_db, self._peak_db - PEAK_FALLS * TICK_S)
        self._floor_db = min(10 * math.log10(power + 1e-10), self._floor_db + FLOOR_RISES * TICK_S)
        self._since_wearer_s = 0 if wearer else self._since_wearer_s + TICK_S
        self._since_speech_s += TICK_S
        if self._since_wearer_s > ECHO_LASTS_S:
            if others:
                self._others_db = max(level_db, self._others_db - OTHERS_FALL * TICK_S)
            if self._guessed:  # learn it properly in the wearer's next turn
                self._sounded = self._guessed = False
                self._learns_until_s = self._under_wearer_s + ONSET_S
                self._fooled = max(self._fooled, FOOLED_AT_FIRST)
            return False
        if wearer:
            audible = level_db > max(AUDIBLE_DB, self._floor_db + ABOVE_FLOOR_DB)
            self._audible += (audible - self._audible) * TICK_S / AUDIBLE_MEMORY_S
            self._follow_echo(others)
        margin_db = LEAST_MARGIN_DB if self._since_speech_s < SPEECH_FADES_S else self._margin_db
        at_echo_level = self._peak_db < self._echo_db + margin_db
        self._fooled += ((at_echo_level and others) - self._fooled) * TICK_S / FOOLED_MEMORY_S
        # Until others have spoken, a detector that hears the wearer is the better judge.
        trusted = flagged or self._others_db > -math.inf
        return trusted and at_echo_level and self._fooled > FOOLED

    @property
    def _margin_db(self) -> float:
        if self._others_db == -math.inf:
            return USUAL_MARGIN_DB
        return min(max((self._others_db - self._echo_db) / 2, LEAST_MARGIN_DB), MOST_MARGIN_DB)

    def _follow_echo(self, others: bool) -> None:
        self._under_wearer_s += TICK_S
        most_db = self._others_db - BELOW_OTHERS_DB if self._others_db > -math.inf else math.inf
        above_db = self._peak_db - self._echo_db
        self._gone_s = self._gone_s + TICK_S if above_db < -GONE_DB else 0.0
        if above_db >= self._margin_db and self._under_wearer_s >= self._learns_until_s:
            self._since_speech_s = 0
        if self._under_wearer_s < self._learns_until_s:
            if others and not self._sounded:
                self._sounded, self._learns_until_s = True, self._under_wearer_s + LEARNING_S
            if self._peak_db > most_db:  # others speak themselves, and hide any echo
                self._echo_db, self._learns_until_s = most_db - MOST_MARGIN_DB, 0
                self._guessed = True
            else:
                self._echo_db = max(self._echo_db, self._peak_db)
        elif above_db > 0:
            speech = self._since_speech_s < SPEECH_FADES_S
            self._echo_db += (SPEECH_RAISES if speech else ECHO_RISES) * TICK_S
        else:
            self._echo_db -= (PEAK_FALLS if self._gone_s > GONE_S else ECHO_FALLS) * TICK_S
        self._echo_db = min(self._echo_db, most_db)


class BackgroundGate:
    """Someone else in the room is far quieter than the caller, and talks whoever has the floor."""

    def __init__(self) -> None:
        self.threshold = 0.0  # a mean square below this is not the caller's
        self._recent: collections.deque[float] = collections.deque(maxlen=HOLD_TICKS)
        self._energy = self._speech_s = 0.0  # the caller's, fading
        self._quiet_s = 0.0  # how long the present quiet voice has gone on
        self._since_talk_s = math.inf

    @property
    def talking(self) -> bool:
        """Whether someone has lately been talking in the room."""
        return self._since_talk_s < ROOM_MEMORY_S

    def doubt(self) -> None:
        """The recogniser has understood a voice taken for the room's, so it may be the caller."""
        self._since_talk_s = math.inf

    def is_background(self, power: float, others: bool, expected: bool) -> bool:
        """`expected` is whether the caller is yet to start a turn, as they may do softly."""
        self._recent.append(power)
        self._since_talk_s += TICK_S
        if not others:
            self._quiet_s = 0.0
            return False
        if max(self._recent) < self.threshold:
            if self.talking or not expected:
                self._quiet_s += TICK_S
                if self._quiet_s > ROOM_TALK_S:
                    self._since_talk_s = 0.0
                return True
            self._energy = self._speech_s = 0.0
        kept, self._quiet_s = 1 - TICK_S / CALLER_MEMORY_S, 0.0
        if power * self._speech_s < self._energy * VOWEL:
            return False
        if power * self._speech_s > self._energy / BACKGROUND:  # the voice so far was the room's
            kept = min(kept, ROOM_TALK_S / self._speech_s)
        self._energy = self._energy * kept + power * TICK_S
        self._speech_s = self._speech_s * kept + TICK_S
        self.threshold = self._energy / self._speech_s * BACKGROUND
        return False
