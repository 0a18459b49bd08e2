"""Words as a forecaster reads them: hashed, without case or punctuation."""

import functools
import re
import zlib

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


def ids_in(text: str) -> list[int]:
    return list(filter(None, map(word_id, text.split())))
