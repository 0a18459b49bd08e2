"""When the caller speaks, by the framework's voice activity detector or by the policy's hearing."""

import math

import numpy as np

from floorcast.runtime.hearing import WORD_S, Hearing

FADED_S = 0.3  # a voice that has not been heard for this long has stopped
STOP_S = 0.1  # the policy's own hearing takes a silence this long for a stop


class Detector:
    """A framework's detector also hears talk in the room, which is told here by its loudness."""

    def __init__(self, own: bool) -> None:
        self.own = own  # there is no other detector
        self.detected = False  # the framework's word
        self.speaking = False
        self.stopped_s = -math.inf
        self._loud_s = -math.inf

    def hear(self, sound: bytes, time_s: float, hearing: Hearing) -> None:
        if self.own:
            self.detected = hearing.bid.speech_s > WORD_S
            self.detected &= hearing.time_s - hearing.others_s < STOP_S
            return
        samples = np.frombuffer(sound, "<i2", len(sound) // 2) / np.float32(32768)
        if samples @ samples >= hearing.room.threshold * len(samples):
            self._loud_s = time_s

    def update(self, time_s: float, ago_s: float, hearing: Hearing) -> float | None:
        """When the caller started or stopped, if they have just now been found to."""
        loud = self.own or not hearing.room.talking or time_s - self._loud_s < FADED_S
        if (self.detected and loud) == self.speaking:
            return None
        self.speaking = not self.speaking
        if self.speaking:
            return max(hearing.bid.began_s, self.stopped_s) if self.own else time_s - ago_s
        if self.own:
            self.stopped_s = hearing.others_s
        else:
            self.stopped_s = self._loud_s if self.detected else time_s - ago_s
        return self.stopped_s
