"""What a forecaster is trained to give."""

import numpy as np

from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import HORIZONS, Labels
from floorcast.timeline.windows import CENSORED, EVENT, KINDS, MAX_ROWS, find_windows


def dense_targets(labels: Labels, valid: np.ndarray, timeline: str) -> Arrays:
    classes, same_stretch = labels.future()
    if timeline == "full":  # EgoSpeak's rows: 0 to T - 11, across gaps
        same_stretch[:] = (np.arange(len(labels)) < len(labels) - HORIZONS)[:, None]
    return {"classes": classes, "counted": same_stretch & valid[:, None]}


def event_targets(labels: Labels, valid: np.ndarray, outside: float) -> Arrays:
    """[T, 2] targets and weights for `enter` and `yield`.

    A detector may open a window where the reference has none, so rows outside windows get the same
    question, at the weight `outside`: is the next start (or stop) within 2 s the wearer's alone?
    """
    rows = np.arange(len(labels))
    changes = np.diff(np.stack([labels.wearer, labels.others]).astype(np.int8), append=0, axis=1)
    changes[:, -1] = 0
    events = np.zeros((len(labels), 2), bool)
    weights = np.full((len(labels), 2), outside, np.float16)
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
