"""A slot for each person who faces the lone party: the wearer in a group, and others in a pair.

Where a transcript tells those people apart, a forecaster follows the talk from each one's view too,
and the views pass messages. A newcomer takes a free slot, or else that of the longest silent. So
the cost does not grow with the crowd, and nobody counts before they have spoken.
"""

import bisect
import dataclasses
from collections.abc import Sequence

import numpy as np

from floorcast.runtime.stages._base import BaseStage, Batch, Transcript
from floorcast.timeline.rows import Word, first_row_at

INPUT = "mode.slot"  # [rows, 1]: this view's slot is in use, and two people face the lone party
SLOTS = 4  # the first is the lone party's
NO_SLOT = ""


class Stage(BaseStage):
    order, needed_for = 50, INPUT

    def prepare(self, views: list[Transcript]) -> list[Transcript]:
        return slot_views(views[0])

    def step(self, batch: Batch, states: Sequence[object]) -> None:
        in_use = batch.arrays[INPUT] = np.zeros((*batch.shape, 1), bool)
        if INPUT in batch.rows[0].prepared:
            in_use[..., 0] = [rows.prepared[INPUT] for rows in batch.rows]


def slot_views(view: Transcript) -> list[Transcript]:
    """The view itself, and then each slot's, in which a speaker's name is their slot's number."""

    def is_lone(speaker: str) -> bool:
        return (speaker in view.wearer) == (view.mode == "group")

    holders: dict[str, int] = {}
    spoke_until: dict[int, int] = {}
    first_rows, spans = [0], []
    moves: dict[str, list[tuple[int, int]]] = {}  # the rows at which each person took a slot
    for span in sorted(view.speech, key=lambda span: (span.start_ms, span.speaker)):
        speaker, start_ms, end_ms = span
        if is_lone(speaker):
            spans.append(span._replace(speaker="0"))
            continue
        if speaker not in holders:
            if len(first_rows) < SLOTS:
                slot = len(first_rows)
                first_rows.append(first_row_at(start_ms))
            else:  # when a span still in progress will end is not known yet
                leaving = min(holders, key=lambda who: min(spoke_until[holders[who]], start_ms))
                slot = holders.pop(leaving)
            holders[speaker] = slot
            moves.setdefault(speaker, []).append((first_row_at(start_ms), slot))
        slot = holders[speaker]
        spoke_until[slot] = max(spoke_until.get(slot, 0), end_ms)
        spans.append(span._replace(speaker=str(slot)))
    if len(first_rows) < 3:
        return [view]

    def slot_of(word: Word) -> str:
        own = moves.get(word.speaker, [])
        latest = bisect.bisect(own, (word.row, SLOTS))
        return "0" if is_lone(word.speaker) else str(own[latest - 1][1]) if latest else NO_SLOT

    words = [Word(slot_of(word), *word[1:]) for word in view.words]
    in_use = np.arange(view.rows) >= np.maximum(first_rows, first_rows[2])[:, None]
    return [dataclasses.replace(view, by_row={INPUT: in_use[0]})] + [
        Transcript(spans, words, (str(slot),), "group", view.rows, None, {INPUT: own}, view.by_word)
        for slot, own in enumerate(in_use[1:], 1)
    ]
