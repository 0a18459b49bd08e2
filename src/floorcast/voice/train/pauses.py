"""The pauses of two-channel calls, by Silero VAD, and whether each one ended a turn."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.voice.train.synthesis.silero import SILERO_HOP, Silero

STOP_SAMPLES = RATE // 5  # Pipecat waits this long before it calls a pause a stop
LEAD_SAMPLES = RATE // 2


class Pause(NamedTuple):
    at: int  # the sample at which Silero fell below 0.5
    samples: int  # until either side spoke
    turn: np.ndarray  # what Smart Turn hears
    other_next: bool

    @property
    def row(self) -> int:
        """The last row whose cutoff is no later than Smart Turn is asked."""
        return (self.at + STOP_SAMPLES) // ROW_SAMPLES - 1


class Side(NamedTuple):
    call: str
    speaker: np.ndarray
    other: np.ndarray
    pauses: list[Pause]


def call_sides(folder: Path) -> Iterator[Side]:
    """Each call from both sides."""
    silero = Silero()
    for path in sorted(folder.glob("*.flac")):
        sound = load_sound(path)
        active = np.array([silero.frames(channel) > 0.5 for channel in sound])
        for side in (0, 1):
            pauses = list(_pauses(sound[side], *active[[side, 1 - side]]))
            yield Side(path.stem, sound[side], sound[1 - side], pauses)


def _pauses(sound: np.ndarray, speaker: np.ndarray, other: np.ndarray) -> Iterator[Pause]:
    for frame in np.flatnonzero(speaker[:-1] & ~speaker[1:]) + 1:
        quiet = int(np.argmax(speaker[frame:] | other[frame:]))
        if quiet * SILERO_HOP >= STOP_SAMPLES:
            other_stopped = np.append(0, np.flatnonzero(other[:frame] & ~speaker[:frame]))[-1]
            began = (other_stopped + np.argmax(speaker[other_stopped:])) * SILERO_HOP
            at = (frame + 1) * SILERO_HOP
            turn = sound[max(0, began - LEAD_SAMPLES) : at + STOP_SAMPLES]
            yield Pause(int(at), quiet * SILERO_HOP, turn, not speaker[frame + quiet])
