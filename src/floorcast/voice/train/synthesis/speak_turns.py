"""Speak the last words before real pauses in synthetic voices, each with what truly came next.

Read speech has no fillers, questions or hesitations; this supplies them. Each voice gets a folder
of files whose names end in `-whole`, if the other party spoke next, or else in `-broken`.
"""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

from floorcast.corpora.recording import Recording
from floorcast.formats.files import atomic
from floorcast.formats.media import write_sound
from floorcast.frontend.words import plain
from floorcast.store.store import Store
from floorcast.training.jobs import Workers
from floorcast.voice.train.synthesis.piper import RATE, load_voice, speak

PAUSES = {"ljspeech": 1400, "john": 1800, "kristin": 1400, "cori": 100}
MOST_WORDS, PER_JOB = 10, 100
PAUSE_MS, TURN_MS = 250, 1500  # a speaker who goes on within the second has only been acknowledged
# Without punctuation, a transcript does not say how a phrase sounded: some holds sound final.
MARKS = {True: "......?,", False: ",,,,,,."}
Ending = tuple[str, bool]  # the words, and whether the turn passed


def endings(recording: Recording, rng: random.Random) -> Iterator[Ending]:
    speech = recording.speech or []
    for at, span in enumerate(speech[:-1]):
        later = speech[at + 1 : at + 6]
        words = [
            word.text
            for word in recording.words
            if span.start_ms < word.end_ms <= span.end_ms and word.speaker == span.speaker
        ]
        if not words or any(word.endswith("-") for word in words[-MOST_WORDS:]):
            continue
        for count, word in enumerate(words[:-1], 1):  # a transcriber's marks stand for pauses
            if word[-1] in ",." and rng.random() < 0.15:
                yield " ".join(words[:count][-MOST_WORDS:]), False
        if later[0].start_ms - span.end_ms < PAUSE_MS:
            continue
        passed = later[0].speaker != span.speaker
        own = [one.start_ms - span.end_ms for one in later if one.speaker == span.speaker]
        if not passed or min(own, default=TURN_MS) >= TURN_MS:
            mark = "" if words[-1][-1] in ",.?!" else rng.choice(MARKS[passed])
            yield " ".join(words[-MOST_WORDS:]) + mark, passed


def _speak(voice: str, lines: list[tuple[Path, str, float]]) -> None:
    for path, text, slowness in lines:
        if not path.exists():
            with atomic(path) as draft:
                write_sound(
                    draft,
                    speak(load_voice(voice), text, slowness)[None],
                    RATE,
                    "libopus",
                    b="24000",
                    compression_level="1",
                )


def speak_turns(stores: list[Store], out: Path, workers: Workers) -> None:
    """The stores' training recordings contribute alike, and so do both outcomes."""
    rng, pools = random.Random(0), []
    for store in stores:
        found = [
            e for name in store.names("train")[:120] for e in endings(store.recording(name), rng)
        ]
        for passed in (True, False):
            own = sorted({one for one in found if one[1] == passed and plain(one[0])})
            pools.append(itertools.cycle(rng.sample(own, len(own))))
    drawn, calls = map(next, itertools.cycle(pools)), []
    for voice, count in PAUSES.items():
        lines = [
            (
                out / voice / f"{at:04}-{'whole' if passed else 'broken'}.opus",
                text,
                rng.uniform(0.8, 1.2),
            )
            for at, (text, passed) in enumerate(itertools.islice(drawn, count))
        ]
        calls += [(voice, lines[start : start + PER_JOB]) for start in range(0, count, PER_JOB)]
    list(workers.map(_speak, calls))
