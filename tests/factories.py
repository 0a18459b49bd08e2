"""Small made-up conversations."""

import numpy as np

from floorcast.corpora.recording import Corpus, Recording, speaker_views
from floorcast.store.store import write_store
from floorcast.timeline.rows import Span, Word


def conversation(seed, seconds=60, speakers="ABC"):
    """Turns with pauses and some overlap, and a word every 300 ms."""
    rng = np.random.default_rng(seed)
    spans, words, now, speaker = [], [], 300, speakers[0]
    while (end := now + int(rng.integers(300, 3000))) < seconds * 1000:
        spans.append(Span(speaker, now, end))
        for start in range(now, end - 299, 300):
            words.append(
                Word(speaker, rng.choice(["so", "yeah", "well"]).item(), start, start + 300)
            )
        change = rng.random() < 0.6
        speaker = rng.choice([s for s in speakers if s != speaker]).item() if change else speaker
        now = max(now + 100, end + int(rng.integers(-700 if change else 200, 900)))
    return spans, sorted(words, key=lambda word: word.end_ms)


def recording(name, split, seed, seconds=60, **changes):
    spans, words = conversation(seed, seconds)
    fields = {"words": words, "calibration": split == "select"} | changes
    return Recording(name, split, seconds * 5, speaker_views("ABC"), spans, **fields)


def small_store(path, seconds=60):
    splits = ["train", "train", "train", "select", "select", "test"]
    recordings = [recording(f"talk{i}", split, i, seconds) for i, split in enumerate(splits)]
    return write_store(path, Corpus("made-up", recordings, {"synthetic": True}))
