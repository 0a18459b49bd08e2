"""Controls that take something away from people's activity.

Each maps `visible`, [T, slots], and `activity`, [T, slots, lags] with lag 0 first, to the same
shapes. Random draws are made row by row, so later rows cannot change earlier ones.
"""

from typing import NamedTuple

import numpy as np

DELAY_ROWS = 5
SPLICES_PER_ROW = 0.2


class People(NamedTuple):
    visible: np.ndarray
    activity: np.ndarray


def time_shifted(people: People, stretch: np.ndarray) -> People:
    """What was known five rows ago, including who was visible then."""
    earlier = np.arange(len(stretch)) - DELAY_ROWS
    known = (earlier >= 0) & (stretch[earlier.clip(0)] == stretch)
    visible, activity = (array[earlier.clip(0)] for array in people)
    return People(visible & known[:, None], activity * known[:, None, None])


def delayed(people: People, stretch: np.ndarray) -> People:
    """Those who are visible now, with their activity of five rows ago. A slot must be a track."""
    earlier = time_shifted(people, stretch)
    # A slot that was empty in between may have passed to someone else.
    stayed = np.array(people.visible)
    for rows in range(1, DELAY_ROWS + 1):
        stayed[rows:] &= people.visible[:-rows]
    return People(people.visible, earlier.activity * stayed[..., None])


def shuffled(people: People, rng: np.random.Generator) -> People:
    """Each past lag is dealt anew among the visible slots."""
    visible, activity = people
    places = np.argsort(~visible, axis=1, kind="stable")[..., None]
    dealt = _random_order(visible[..., None], rng.random(activity.shape))
    dealt[..., :1] = places
    result = np.empty(activity.shape, activity.dtype)
    np.put_along_axis(result, places, np.take_along_axis(activity, dealt, axis=1), axis=1)
    return People(visible, result)


def spliced(people: People, rng: np.random.Generator) -> People:
    """About once a second, every visible track takes over the past of another."""
    visible, activity = people
    rows, slots, lags = activity.shape
    draws = rng.random((rows, 1 + slots))
    count, rank = visible.sum(axis=1, keepdims=True), np.arange(slots)
    following = np.where(rank < count, (rank + 1) % count.clip(1), rank)
    source, result = np.tile(rank, (rows, 1)), np.array(activity)
    for lag in range(1, lags):
        # A splice has one moment, so it moves back through the lags as the rows go on.
        at = np.flatnonzero(draws[: max(0, rows - lag + 1), 0] < SPLICES_PER_ROW)
        hit = at + lag - 1
        order = _random_order(visible[hit], draws[at, 1:])
        source[hit[:, None], order] = source[
            hit[:, None], np.take_along_axis(order, following[hit], axis=1)
        ]
        result[..., lag] = np.take_along_axis(activity[..., lag], source, axis=1)
    return People(visible, result)


def changed_rows(before: People, after: People) -> np.ndarray:
    """[T]: the rows whose histories differ by more than their order among the slots."""

    def fingerprints(people: People) -> np.ndarray:
        weights = 2.0 ** np.arange(1, 1 + people.activity.shape[-1])
        return np.sort(people.visible + people.activity @ weights, axis=1)

    return (fingerprints(before) != fingerprints(after)).any(axis=1)


def _random_order(visible: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The visible slots in random order, then the empty ones in their own."""
    return np.argsort(np.where(visible, draws, 2), axis=1, kind="stable")
