"""A transcript as a live recogniser would have given it."""

import bisect
import dataclasses

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.frontend.words import word_id
from floorcast.settings import Settings

FILLERS = frozenset(map(word_id, ["uh", "um", "ah", "eh", "hmm", "mm"]))
PAUSE_MS = 300  # that ends an utterance


class RecognitionOptions(Settings):
    """Each is a share of recordings."""

    without_fillers: float = Field(default=0.0, ge=0, le=1)  # and without cut-off words
    with_errors: float = Field(default=0.0, ge=0, le=1)  # in a tenth of the words
    late: float = Field(default=0.0, ge=0, le=1)  # each word is, or else each whole utterance


def recognised(
    recording: Recording, options: RecognitionOptions, rng: np.random.Generator
) -> Recording:
    words = list(recording.words)
    if rng.random() < options.without_fillers:
        words = [w for w in words if word_id(w.text) not in FILLERS and not w.text.endswith("-")]
    if rng.random() < options.with_errors:
        for at in np.flatnonzero(rng.random(len(words)) < 0.1):
            words[at] = words[at]._replace(text=words[rng.integers(len(words))].text)
    if rng.random() < options.late:
        whole, delay_ms = rng.random() < 0.6, int(rng.integers(100, 700))
        ends: dict[str, list[int]] = {}
        for speaker, start_ms, end_ms in sorted(recording.speech or []) if whole else ():
            own = ends.setdefault(speaker, [])
            if own and start_ms - own[-1] < PAUSE_MS:
                own.pop()
            own.append(end_ms)
        for index, word in enumerate(words):
            own = ends.get(word.speaker, [])
            after = bisect.bisect_left(own, word.end_ms)
            known_ms = own[after] if after < len(own) else word.end_ms
            words[index] = word._replace(end_ms=known_ms + delay_ms)
    return dataclasses.replace(recording, words=sorted(words, key=lambda word: word.end_ms))
