"""Where the wearer is only a flag, loudness is all that tells its echo from others' speech."""

import math

import numpy as np

from floorcast.timeline.rows import TICK_MS

TICK_S = TICK_MS / 1000
ECHO_LASTS_S, SMOOTHING_S = 0.5, 0.1
BELOW_OTHERS_DB, ABOVE_ECHO_DB = 9, 6
# Decibels a second. The echo's estimate settles where the sound is above it a fifth of the time.
PEAK_FALLS, OTHERS_FALL, ECHO_RISES, ECHO_FALLS = 30, 0.3, 12, 3
SPEECH_RAISES = 1  # what passes for speech may yet be an echo that has grown


class EchoGate:
    """Echo is well below how loudly others have spoken, and near what the flag usually brings."""

    def __init__(self) -> None:
        self._power = 0.0
        self._peak_db = self._others_db = -math.inf
        self._echo_db = self._since_flag_s = math.inf

    def is_echo(self, sound: np.ndarray, flags: list[float]) -> np.ndarray:
        """For each tick of others' sound. A flag is 1, 0 or NaN."""
        powers = np.square(sound.reshape(len(flags), -1)).mean(axis=1)
        echo = np.zeros(len(flags), bool)
        for tick, (power, flag) in enumerate(zip(powers.tolist(), flags, strict=True)):
            self._power += (power - self._power) * TICK_S / SMOOTHING_S
            level_db = 10 * math.log10(self._power + 1e-10)
            self._peak_db = max(level_db, self._peak_db - PEAK_FALLS * TICK_S)
            self._since_flag_s = 0 if flag == 1 else self._since_flag_s + TICK_S
            if self._since_flag_s > ECHO_LASTS_S:
                self._others_db = max(level_db, self._others_db - OTHERS_FALL * TICK_S)
            elif self._others_db > -math.inf:
                above_db = self._peak_db - self._echo_db
                rise = ECHO_RISES if above_db < ABOVE_ECHO_DB else SPEECH_RAISES
                change = rise if above_db > 0 else -ECHO_FALLS
                most_db = self._others_db - BELOW_OTHERS_DB - ABOVE_ECHO_DB
                self._echo_db = min(self._echo_db + change * TICK_S, most_db)
                echo[tick] = self._peak_db < self._echo_db + ABOVE_ECHO_DB
        return echo
