"""The moments to label, and what a labeller is shown of each.

Every window is a candidate, whatever its outcome, and the passage leaves that outcome out.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from floorcast.annotations.table import Moment
from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.metrics.reference import window_marked
from floorcast.store.store import Store
from floorcast.timeline.rows import ROW_MS, Word, first_row_at
from floorcast.timeline.windows import KINDS, find_windows

BEFORE_MS = 15_000
OVERLAP_MS = 2_000  # how much of an overlapping utterance is shown
TURN_PAUSE_MS = 1_000
WEARER_NAME = "Wearer"
QUESTIONS = {
    "entry": "Did the last speaker just finish a question to Wearer or to the whole group, or "
    "otherwise invite Wearer to speak?",
    "yield": "The last speaker began while Wearer was talking. Are they trying to take the floor, "
    "and not just giving a short backchannel such as mm-hm?",
}


class Turn(NamedTuple):
    speaker: str
    text: str


def recordings_of(store: Store, splits: Iterable[str]) -> Iterator[Recording]:
    names = dict.fromkeys(name for split in splits for name in store.names(split))
    if not names:
        raise FloorcastError(f"{store.path} has no recordings in those splits; give --split")
    return map(store.recording, names)


def moments(recording: Recording, mode: str | None) -> Iterator[Moment]:
    """Each window's opening. With no `mode`: the group views, if the recording has any."""
    mode = mode or min(view.mode for view in recording.views)
    for view in recording.views:
        if view.mode == mode and recording.speech is not None:
            labels, wearer = recording.labels(view), tuple(sorted(view.wearer))
            for kind in KINDS:
                for row in find_windows(labels, kind).start.tolist():
                    yield Moment(recording.name, wearer, kind, (row + 1) * ROW_MS)


def spans_in_question(recording: Recording, found: Iterable[Moment]) -> Iterator[list[int]]:
    """For each opening, which of `recording.speech` had just stopped (entry) or begun (yield)."""
    speech = recording.speech or []
    start, end = np.array([span[1:] for span in speech]).reshape(-1, 2).T
    for moment in found:
        instant = moment.time_ms - ROW_MS * (moment.kind == "entry")
        covering = np.flatnonzero((start <= instant) & (instant < end)).tolist()
        yield [index for index in covering if speech[index].speaker not in moment.wearer]


def view_of(recording: Recording, moment: Moment) -> View:
    """A label with no wearer is seen from a side to which its question applies."""
    row = first_row_at(moment.time_ms)

    def misfit(view: View) -> tuple[bool, bool, str]:
        labels = recording.labels(view)
        (window,) = window_marked(find_windows(labels, moment.kind), np.array([row]))
        alone = np.flatnonzero(labels.wearer[:row] != labels.others[:row])
        had_floor = labels.wearer[alone[-1:]].any()
        return window < 0, had_floor != (moment.kind == "yield"), view.mode

    views = [view for view in recording.views if moment.concerns(recording.name, view.wearer)]
    return views[0] if moment.wearer else min(views, key=misfit)


def passage_s(moment: Moment) -> tuple[float, float]:
    after_ms = OVERLAP_MS if moment.kind == "yield" else 0
    return max(0, moment.time_ms - BEFORE_MS) / 1000, (moment.time_ms + after_ms) / 1000


def _said(recording: Recording, start_ms: float, end_ms: float) -> list[Word]:
    """Where only utterances are timed, their words are spread over them by length."""
    if "speech_text" not in recording.arrays:
        return recording.words
    utterances = zip(recording.speech or [], recording.arrays["speech_text"].tolist(), strict=True)
    words: list[Word] = []
    for (speaker, start, end), text in utterances:
        if start < end_ms and start_ms < end and (parts := text.split()):
            letters = np.cumsum([0, *(len(part) + 1 for part in parts)])
            edges = (start + (end - start) * letters // letters[-1]).tolist()
            words += map(Word, [speaker] * len(parts), parts, edges, edges[1:])
    return words


def transcript(recording: Recording, moment: Moment) -> list[Turn]:
    """The turns up to the moment. For a yield, the overlapping one goes on for 2 s more."""
    wearer, now = view_of(recording, moment).wearer, moment.time_ms
    start_ms, end_ms = (seconds * 1000 for seconds in passage_s(moment))
    speaking = {span.speaker for span in recording.speech or [] if span[1] <= now < span[2]}
    overlapping = speaking - set(wearer)
    words = [
        word
        for word in _said(recording, start_ms, end_ms)
        if start_ms < word.end_ms
        and word.start_ms < (end_ms if word.speaker in overlapping else now)
    ]
    turns: list[list[Word]] = []
    latest: dict[str, list[Word]] = {}
    for word in sorted(words, key=lambda word: word.start_ms):
        turn = latest.get(word.speaker)
        if turn is None or word.start_ms - turn[-1].end_ms > TURN_PAUSE_MS:
            turn = latest[word.speaker] = []
            turns.append(turn)
        turn.append(word)
    # The turn in question comes last: the one that has just stopped, or that has just begun.
    turns.sort(key=lambda turn: (min(turn[-1].end_ms, now), turn[0].speaker in overlapping))
    return [
        Turn(
            WEARER_NAME if turn[0].speaker in wearer else f"Speaker {turn[0].speaker}",
            " ".join(word.text for word in turn),
        )
        for turn in turns
    ]
