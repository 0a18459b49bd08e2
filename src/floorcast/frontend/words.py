"""Words as a forecaster reads them: hashed, without case or punctuation."""

import functools
import re
import zlib
from collections.abc import Iterable

import numpy as np

BUCKETS = 1 << 16
WORDS_PER_ROW = 2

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


def word_ids(words: Iterable[tuple[int, int, str]], rows: int) -> np.ndarray:
    """[rows, 2, WORDS_PER_ROW] ids from (row, side, text), side 0 being the wearer.

    The newest word is first, older ones past the last place are dropped, and 0 is no word.
    """
    ids = np.zeros((rows, 2, WORDS_PER_ROW), np.int32)
    known: dict[tuple[int, int], list[int]] = {}
    for row, side, text in words:
        if 0 <= row < rows:
            known.setdefault((row, side), []).extend(filter(None, map(word_id, text.split())))
    for (row, side), own in known.items():
        for place, one in enumerate(own[: -WORDS_PER_ROW - 1 : -1]):
            ids[row, side, place] = one
    return ids
