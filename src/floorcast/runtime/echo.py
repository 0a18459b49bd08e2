"""Echo told by its loudness: a check on the listener, and all there is if the wearer is a flag."""

import math

from floorcast.timeline.rows import TICK_MS

TICK_S = TICK_MS / 1000
ECHO_LASTS_S, SMOOTHING_S = 0.6, 0.1
BELOW_OTHERS_DB, ABOVE_ECHO_DB = 10, 6
# Decibels a second. The echo's estimate settles where the sound is above it a fifth of the time.
PEAK_FALLS, OTHERS_FALL, ECHO_RISES, ECHO_FALLS = 30, 0.3, 12, 3
SPEECH_RAISES = 1  # what passes for speech may yet be an echo that has grown
# The check also silences quiet speech, so it acts only while the listener seems to be fooled: while
# what it hears under the wearer has been at the echo's level for this share of the time.
FOOLED, FOOLED_AT_FIRST, FOOLED_MEMORY_S = 0.12, 0.25, 8


class EchoGate:
    """Echo is well below how loudly others have spoken, and near what is usual under the wearer."""

    def __init__(self) -> None:
        self._power = 0.0
        self._peak_db = self._others_db = -math.inf
        self._echo_db = self._since_wearer_s = math.inf
        self._fooled = FOOLED_AT_FIRST

    def is_echo(self, power: float, wearer: bool, others: bool) -> bool:
        """Takes each tick's mean square on others' channel, and who was heard to speak."""
        self._power += (power - self._power) * TICK_S / SMOOTHING_S
        level_db = 10 * math.log10(self._power + 1e-10)
        self._peak_db = max(level_db, self._peak_db - PEAK_FALLS * TICK_S)
        self._since_wearer_s = 0 if wearer else self._since_wearer_s + TICK_S
        if self._since_wearer_s > ECHO_LASTS_S:
            if others:
                self._others_db = max(level_db, self._others_db - OTHERS_FALL * TICK_S)
            return False
        if self._others_db == -math.inf:
            return False
        above_db = self._peak_db - self._echo_db
        rise = ECHO_RISES if above_db < ABOVE_ECHO_DB else SPEECH_RAISES
        change = rise if above_db > 0 else -ECHO_FALLS
        most_db = self._others_db - BELOW_OTHERS_DB - ABOVE_ECHO_DB
        self._echo_db = min(self._echo_db + change * TICK_S, most_db)
        at_echo_level = self._peak_db < self._echo_db + ABOVE_ECHO_DB
        self._fooled += ((at_echo_level and others) - self._fooled) * TICK_S / FOOLED_MEMORY_S
        return at_echo_level and self._fooled > FOOLED
