"""Words as a forecaster reads them: hashed, without case or punctuation."""

import functools
import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from floorcast.frontend.media_rows import HeardWord
from floorcast.timeline.rows import Word

BUCKETS = 1 << 16
WORDS_PER_ROW = 2
READING_SIZE = 64  # what a reader says of a person's words so far
PAUSE_ROWS = 12  # a longer wait between two words is a pause
LONG_AGO = -PAUSE_ROWS - 1

# Recognisers and transcribers spell these sounds in many ways.
_SPELLINGS = {
    **dict.fromkeys(["mhm", "mmhm", "mhmm", "umhum"], "mmhmm"),
    **dict.fromkeys(["er", "erm", "uhm", "umm"], "um"),
    "ok": "okay",
    "mmm": "mm",
    "hm": "hmm",
}


def plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


@functools.lru_cache(1 << 14)
def word_id(text: str) -> int:
    """0 if nothing of it is a word."""
    word = plain(text)
    return 1 + zlib.crc32(_SPELLINGS.get(word, word).encode()) % (BUCKETS - 1) if word else 0


def ids_in(text: str) -> list[int]:
    return list(filter(None, map(word_id, text.split())))


def by_speaker(words: Sequence[Word] | Sequence[HeardWord]) -> dict[str, np.ndarray]:
    """The places of each speaker's words in the order that they are known, without non-words."""
    places: dict[str, list[int]] = {}
    for place in np.argsort([word.row for word in words], kind="stable").tolist():
        if plain(words[place].text):
            places.setdefault(words[place].speaker, []).append(place)
    return {speaker: np.array(own) for speaker, own in places.items()}


def after_pauses(rows: Sequence[int] | np.ndarray, before: int = LONG_AGO) -> np.ndarray:
    """Which of one person's words, known at these rows, follow a pause."""
    return np.diff(rows, prepend=before) > PAUSE_ROWS


def word_ids(words: Iterable[tuple[int, int, str]], rows: int) -> np.ndarray:
    """[rows, 2, WORDS_PER_ROW] ids from (row, side, text), side 0 being the wearer.

    The newest word is first, older ones past the last place are dropped, and 0 is no word.
    """
    ids = np.zeros((rows, 2, WORDS_PER_ROW), np.int32)
    known: dict[tuple[int, int], list[int]] = {}
    for row, side, text in words:
        if 0 <= row < rows:
            known.setdefault((row, side), []).extend(ids_in(text))
    for (row, side), own in known.items():
        for place, one in enumerate(own[: -WORDS_PER_ROW - 1 : -1]):
            ids[row, side, place] = one
    return ids


def newest_readings(
    words: Sequence[tuple[int, int, str]], readings: np.ndarray, rows: int
) -> np.ndarray:
    """[rows, 2, READING_SIZE]: of these words' readings, the newest of each row and side."""
    newest = np.zeros((rows, 2, READING_SIZE), readings.dtype)
    row, side = (np.array([word[field] for word in words], int) for field in (0, 1))
    known = (row >= 0) & (row < rows) & readings.any(axis=1)
    newest[row[known], side[known]] = readings[known]
    return newest
