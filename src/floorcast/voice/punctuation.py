"""What a recogniser's closing punctuation says of the end of a turn."""

import re
from dataclasses import dataclass

CLOSING = re.compile(r"(?<!\.\.)([.!。！।?？؟])[\"'”’»)\]]*\s*$")  # noqa: RUF001
ANY_MARK = re.compile(r"[.,!?。，、！？।؟،](\s|$)|[。，、]")  # noqa: RUF001
QUESTIONS = "?？؟"  # noqa: RUF001
OPEN, STATEMENT, QUESTION = -1.0, 0.5, 1.5
PRIOR_TRANSCRIPTS = 3


@dataclass
class Punctuation:
    """One stream's. A recogniser that never punctuates, or always does, says nothing by it."""

    cue: float = 0.0
    _seen: bool = False
    _total: float = 0.0
    _count: int = PRIOR_TRANSCRIPTS

    def of(self, text: str) -> float:
        if not (self._seen or ANY_MARK.search(text)):
            return 0.0
        return _ending(text) - self._total / self._count

    def follow(self, text: str | None, speaking: bool) -> float:
        """Takes others' last transcript of a row, and whether they speak at its cutoff."""
        if text is not None:
            self._seen = self._seen or bool(ANY_MARK.search(text))
            self.cue = self.of(text)
            if not speaking:
                self._total, self._count = self._total + _ending(text), self._count + 1
        elif speaking:
            self.cue = 0.0
        return self.cue


def _ending(text: str) -> float:
    closing = CLOSING.search(text[-12:])
    return OPEN if not closing else QUESTION if closing[1] in QUESTIONS else STATEMENT
