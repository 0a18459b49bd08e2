"""Words as a forecaster reads them: hashed, without case or punctuation."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

BUCKETS = 1 << 15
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


def word_ids(words: Iterable[tuple[int, int, str]], rows: int) -> np.ndarray:
    """[rows, 2, WORDS_PER_ROW] ids from (row, side, text), side 0 being the wearer.

    The newest word is first, older ones past the last place are dropped, and 0 is no word.
    """
    ids = np.zeros((rows, 2, WORDS_PER_ROW), np.int32)
    for row, side, text in words:
        for word in filter(None, map(plain, text.split())):
            if 0 <= row < rows:
                bucket = zlib.crc32(_SPELLINGS.get(word, word).encode()) % (BUCKETS - 1)
                ids[row, side] = (bucket + 1, *ids[row, side, :-1])
    return ids
