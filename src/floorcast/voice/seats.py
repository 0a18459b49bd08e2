"""Seats for the people who face a lone party: others in a group, the wearer's side in a pair.

Where a transcript tells those people apart, a forecaster can follow the talk from each seat, and
the seats compare notes. A newcomer takes a free seat, or else that of the longest silent. So the
cost does not grow with the crowd, and nobody counts before they have spoken.
"""

import bisect
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from floorcast.timeline.rows import Span, Word, first_row_at

SEATS = 4  # the first is the lone party's
UNSEATED = ""


class Seating(NamedTuple):
    """A conversation with each speaker's name replaced by a seat's number."""

    speech: list[Span]
    words: list[Word]
    seated: np.ndarray  # [seats in use, T]: from when two people face the lone party

    def wearer(self, seat: int) -> tuple[str, ...]:
        return (str(seat),)


def seat_people(
    speech: Sequence[Span], words: Sequence[Word], wearer: Collection[str], mode: str, rows: int
) -> Seating | None:
    """None if fewer than two people face the lone party."""

    def is_lone(speaker: str) -> bool:
        return (speaker in wearer) == (mode == "group")

    sitting: dict[str, int] = {}
    heard_until: dict[int, int] = {}
    first_rows, spans = [0], []
    moves: dict[str, list[tuple[int, int]]] = {}  # each person's rows of sitting down, and seats
    for span in sorted(speech, key=lambda span: (span.start_ms, span.speaker)):
        speaker, start_ms, end_ms = span
        if is_lone(speaker):
            spans.append(span._replace(speaker="0"))
            continue
        if speaker not in sitting:
            if len(first_rows) < SEATS:
                seat = len(first_rows)
                first_rows.append(first_row_at(start_ms))
            else:  # when a span still in progress will end is not known yet
                leaving = min(sitting, key=lambda who: min(heard_until[sitting[who]], start_ms))
                seat = sitting.pop(leaving)
            sitting[speaker] = seat
            moves.setdefault(speaker, []).append((first_row_at(start_ms), seat))
        seat = sitting[speaker]
        heard_until[seat] = max(heard_until.get(seat, 0), end_ms)
        spans.append(span._replace(speaker=str(seat)))
    if len(first_rows) < 3:
        return None

    def seat_of(word: Word) -> str:
        own = moves.get(word.speaker, [])
        latest = bisect.bisect(own, (word.row, SEATS))
        return "0" if is_lone(word.speaker) else str(own[latest - 1][1]) if latest else UNSEATED

    seated = np.arange(rows) >= np.maximum(first_rows, first_rows[2])[:, None]
    return Seating(spans, [Word(seat_of(word), *word[1:]) for word in words], seated)
