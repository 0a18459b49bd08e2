"""Who speaks at each frame: [4, frames] booleans, the wearer first."""

from pathlib import Path

import numpy as np

from floorcast.corpora.archive import members
from floorcast.corpora.render.options import FPS
from floorcast.corpora.splits import read_splits
from floorcast.errors import FloorcastError
from floorcast.formats.transcripts import parse_rttm
from floorcast.timeline.rows import covered

SPEAKERS = 4
EXCERPTS_TRIED = 20


def runs(active: np.ndarray) -> list[list[int]]:
    """The first frame, and the one past the last, of each run of True."""
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2).tolist()


def made_up_timing(frames: int, rng: np.random.Generator) -> np.ndarray:
    """Turns with pauses, some overlap and backchannels."""
    active = np.zeros((SPEAKERS, frames), bool)
    now, speaker = int(rng.integers(8)), rng.integers(SPEAKERS)
    while now < frames:
        end = now + int(np.clip(rng.lognormal(3.2, 0.6), 6, 6 * FPS))
        active[speaker, now:end] = True
        other = (speaker + rng.integers(1, SPEAKERS)) % SPEAKERS
        if end - now > FPS and rng.random() < 0.3:
            start = rng.integers(now, end - 8)
            active[other, start : start + 7] = True
        if rng.random() < 0.55:
            now, speaker = max(now + 4, end + int(rng.integers(-8, 18))), other
        else:
            now = end + int(rng.integers(5, 16))
    return active


def ami_timing(folder: Path, session: int, frames: int, seed: int) -> np.ndarray:
    """An excerpt of a four-person meeting that no other session uses.

    Session 12 takes one of AMI's `select` meetings and the rest `train` ones, so that rendering
    never reads its test split.
    """
    split = "select" if session == 12 else "train"
    meetings = sorted(m for m, s in read_splits(folder / "splits.csv").items() if s == split)
    rng = np.random.default_rng([seed, session])
    with members(folder / "aligned_rttm.zip") as files:
        for meeting in rng.permutation(meetings if session == 12 else meetings[session - 1 :: 11]):
            name = f"{meeting}.rttm"
            text = files[name]().decode("utf-8-sig") if name in files else ""
            spans = parse_rttm(text, name).get(meeting, [])
            people = rng.permutation(sorted({span.speaker for span in spans}))
            if len(people) == SPEAKERS:
                length = max(span.end_ms for span in spans) * FPS // 1000
                own = ([span for span in spans if span.speaker == person] for person in people)
                whole = np.stack([covered(part, length, 1000 // FPS) for part in own])
                return _liveliest_excerpt(whole, frames, rng)
    raise FloorcastError(f"{folder} has no four-person meeting for Session {session}")


def _liveliest_excerpt(whole: np.ndarray, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Meetings hold long talks by one person, in which there would be no turn to forecast."""
    starts = rng.integers(max(1, whole.shape[1] - frames), size=EXCERPTS_TRIED)
    excerpts = (whole.take(start + np.arange(frames), axis=1, mode="wrap") for start in starts)
    best = max(excerpts, key=lambda excerpt: np.log(excerpt.mean(axis=1) + 0.01).sum())
    wearer = np.abs(best.mean(axis=1) - 0.25).argmin()
    return np.roll(best, -wearer, axis=0)
