"""What a forecaster is trained to give."""

from collections.abc import Collection

import numpy as np

from floorcast.corpora.recording import Recording
from floorcast.frontend.words import word_id
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import HORIZONS, Labels, Word
from floorcast.timeline.windows import CENSORED, EVENT, KINDS, MAX_ROWS, find_windows

GOES_ON_MS = 1000  # after a longer gap, what follows a word is a pause


def dense_targets(labels: Labels, valid: np.ndarray, timeline: str) -> Arrays:
    classes, same_stretch = labels.future()
    if timeline == "full":  # EgoSpeak's rows: 0 to T - 11, across gaps
        same_stretch[:] = (np.arange(len(labels)) < len(labels) - HORIZONS)[:, None]
    return {"classes": classes, "counted": same_stretch & valid[:, None]}


def event_targets(labels: Labels, valid: np.ndarray, outside_weight: float) -> Arrays:
    """[T, 2] targets and weights for `enter` and `yield`.

    A listener may open a window where the reference has none, so rows outside windows get the same
    question at a low weight: is the next start (or stop) within 2 s the wearer's alone?
    """
    rows = np.arange(len(labels))
    changes = np.diff(np.stack([labels.wearer, labels.others]).astype(np.int8), append=0, axis=1)
    changes[:, -1] = 0
    events = np.zeros((len(labels), 2), bool)
    weights = np.full((len(labels), 2), outside_weight, np.float16)
    for column, (kind, direction) in enumerate(zip(KINDS, (1, -1), strict=True)):
        wearer, others = changes == direction
        moments = np.append(np.flatnonzero(wearer | others), len(labels) - 1)
        upcoming = moments[np.searchsorted(moments, rows)]
        events[:, column] = wearer[upcoming] & ~others[upcoming] & (upcoming - rows < MAX_ROWS)
        windows = find_windows(labels, kind)
        held, _ = windows.rows()
        events[held, column] = (windows.outcome == EVENT)[:, None]
        weights[held, column] = (windows.outcome != CENSORED)[:, None]
    return {"events": events, "event_weights": weights * valid[:, None]}


def grammar_targets(recording: Recording, wearer: Collection[str]) -> Arrays:
    """[T, 2] for the newest word of each row and side: the next word's id, and the mark after it.

    Both are stored one higher, so that 0, which also pads a window, means that there is none.
    """
    words = recording.words
    following = [0] * len(words)
    ahead: dict[str, Word] = {}
    for index, word in reversed(list(enumerate(words))):
        after = ahead.get(word.speaker)
        if after and after.start_ms - word.end_ms <= GOES_ON_MS:
            following[index] = word_id(after.text)
        ahead[word.speaker] = word
    marks = recording.arrays.get("marks", np.full(len(words), -1))
    rows = np.array([word.row for word in words], int)
    sides = np.array([word.speaker not in wearer for word in words], int)
    targets, known = {}, rows < recording.rows
    for name, values in [("following", np.array(following, int)), ("marks", marks)]:
        targets[name] = np.zeros((recording.rows, 2), np.int32)
        targets[name][rows[known], sides[known]] = values[known] + 1
    return targets
