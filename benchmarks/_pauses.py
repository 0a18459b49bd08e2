"""The pauses in the real calls, and whether each one ended a turn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks._common import data
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.voice.train.synthesis.silero import SILERO_HOP, Silero

STOP_SAMPLES = RATE // 5  # Pipecat waits this long before it calls a pause a stop
LEAD_SAMPLES = RATE // 2


class Pause(NamedTuple):
    at: int  # the sample at which Silero fell below 0.5
    turn: np.ndarray  # what Smart Turn hears
    other_next: bool

    @property
    def row(self) -> int:
        """The first row with a cutoff in the pause: never later than Smart Turn is asked."""
        return -(-self.at // ROW_SAMPLES) - 1


def calls() -> Iterator[tuple[np.ndarray, np.ndarray, list[Pause]]]:
    """Each call from both sides: the speaker's sound, the other's, and the speaker's pauses."""
    silero = Silero()
    for path in sorted(data("recordings/calls").glob("*.flac")):
        sound = load_sound(path)
        active = np.array([silero.frames(channel) > 0.5 for channel in sound])
        for side in (0, 1):
            yield (
                sound[side],
                sound[1 - side],
                list(_pauses(sound[side], *active[[side, 1 - side]])),
            )


def _pauses(sound: np.ndarray, speaker: np.ndarray, other: np.ndarray) -> Iterator[Pause]:
    for frame in np.flatnonzero(speaker[:-1] & ~speaker[1:]) + 1:
        quiet = np.argmax(speaker[frame:] | other[frame:])
        if quiet * SILERO_HOP >= STOP_SAMPLES:
            other_stopped = np.append(0, np.flatnonzero(other[:frame] & ~speaker[:frame]))[-1]
            began = (other_stopped + np.argmax(speaker[other_stopped:])) * SILERO_HOP
            at = (frame + 1) * SILERO_HOP
            turn = sound[max(0, began - LEAD_SAMPLES) : at + STOP_SAMPLES]
            yield Pause(at, turn, not speaker[frame + quiet])
