"""What a transcript's words say of it: that it only acknowledges, or repeats the wearer."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Sequence

ALIKE = 0.7  # two spellings of one word, as a recogniser mishears it
MOST_MISHEARD = 0.3  # the share of an echo's words that may be other words altogether
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_BREAKS = re.compile(r"[\s,\-\u2013\u2014\u2026]+|([\u3040-\u30ff\u4e00-\u9fff])")


def words_in(text: str) -> list[str]:
    """Without case or punctuation."""
    parts = _BREAKS.split(unicodedata.normalize("NFKC", text).casefold())
    return list(filter(None, map(_letters, filter(None, parts))))


def _letters(word: str) -> str:
    return "".join(c for c in word if unicodedata.category(c)[0] in "LMN")  # M: vowel signs


@functools.lru_cache(64)
def _spellings(phrases: frozenset[str]) -> frozenset[str]:
    return frozenset("".join(words_in(phrase)) for phrase in phrases) - {""}


def acknowledges(words: Sequence[str], phrases: frozenset[str], final: bool) -> bool:
    """Whether the words are all such phrases. Until they are final, the last may be unfinished."""
    spellings = _spellings(phrases)
    longest, starts = max(map(len, spellings), default=0), [0]
    for end in range(1, len(words) + 1):
        starts = [start for start in starts if end - start <= longest]
        if any("".join(words[start:end]) in spellings for start in starts):
            starts.append(end)
    rests = ["".join(words[start:]) for start in starts]
    return "" in rests or (not final and any(s.startswith(r) for r in rests for s in spellings))


def repeats(words: Sequence[str], own: Sequence[str]) -> bool:
    """Whether the words are a stretch of `own`, a few misheard, with none added at either end."""
    matcher = difflib.SequenceMatcher(None, own, words, autojunk=False)
    in_own, in_words, size = matcher.find_longest_match()
    if not size:
        return False
    slack = len(words) // 4  # a recogniser also drops words
    stretch = own[max(0, in_own - in_words - slack) : in_own - in_words + len(words) + slack]
    known = [bool(difflib.get_close_matches(word, stretch, 1, ALIKE)) for word in words]
    return known[0] and known[-1] and known.count(False) <= MOST_MISHEARD * len(words)
