"""Cut a person's takes so that they speak at given frames, and so that the cuts tell nothing.

Speech is footage played forward with its own sound. Silence is quiet footage played back and
forth, never a still. Its shots are as long as the person's spoken ones, every cut jolts the head
alike, and the choice of take ignores speech. So neither the time of a cut, nor its size, nor a
change of clothes says who is speaking.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from floorcast.corpora.render.options import FRAME_SAMPLES
from floorcast.corpora.render.takes import Take
from floorcast.corpora.render.timing import runs

KEEP_TAKE = 0.8  # at a cut
JOLT = 0.011  # how far each shot is moved, as a share of the picture's height
_FADE = np.linspace(0, 1, 80, dtype=np.float32)


@dataclass(frozen=True)
class Performance:
    """Arrays have one value for each frame of the session."""

    takes: Sequence[Take]
    speaking: np.ndarray
    cut: np.ndarray  # a shot starts here
    take: np.ndarray
    frame: np.ndarray  # within that take
    shift: np.ndarray  # [frames, 2]

    def picture(self, footage: np.ndarray, frame: int) -> np.ndarray:
        """`footage` is the pictures of that frame's take."""
        pixels = np.rint(self.shift[frame] * footage.shape[1]).astype(int)
        return np.roll(footage[self.frame[frame]], pixels, axis=(0, 1))

    def sound(self, frames: range) -> np.ndarray:
        sound = np.zeros((len(frames), FRAME_SAMPLES), np.float32)
        for row in np.flatnonzero(self.speaking[frames]):
            sound[row] = self.takes[self.take[frames[row]]].sound[self.frame[frames[row]]]
        cuts = np.flatnonzero(self.cut[frames])
        sound[cuts, : len(_FADE)] *= _FADE
        sound[cuts[cuts > 0] - 1, -len(_FADE) :] *= _FADE[::-1]
        return sound.ravel()


def perform(takes: Sequence[Take], speaking: np.ndarray, rng: np.random.Generator) -> Performance:
    longest = min(len(take.speech) for take in takes)
    cut = np.zeros(len(speaking), bool)
    spoken_lengths = []
    for first, past in runs(speaking):
        bounds = np.linspace(first, past, 1 - (first - past) // longest).astype(int)
        cut[bounds[:-1]] = True
        spoken_lengths += np.diff(bounds).tolist()
    for first, past in runs(~speaking):
        while first < past:
            cut[first] = True
            first += rng.choice(spoken_lengths or [longest])
    take, frame = np.zeros((2, len(speaking)), int)
    starts, current = np.flatnonzero(cut).tolist(), 0
    for first, past in itertools.pairwise([*starts, len(speaking)]):
        current = current if rng.random() < KEEP_TAKE else int(rng.integers(len(takes)))
        take[first:past] = current
        if speaking[first]:
            speech = takes[current].speech
            start = rng.integers(speech.start, speech.stop - (past - first) + 1)
            frame[first:past] = start + np.arange(past - first)
        else:
            # The quiet part furthest from the last frame shown, so that this cut shows too.
            quiet = max(takes[current].quiet, key=lambda part: abs(part[1] - frame[first - 1]))
            turn = len(quiet) - 1
            phase = (rng.integers(2 * turn) + np.arange(past - first)) % (2 * turn)
            frame[first:past] = quiet.start + np.abs(phase - turn)
    turns = np.cumsum(rng.uniform(0.5, 1.5, len(starts)) * np.pi)[np.cumsum(cut) - 1]
    shift = JOLT * np.stack([np.cos(turns), np.sin(turns)], axis=1)
    return Performance(takes, speaking, cut, take, frame, shift)
