"""The events of Voice Activity Projection (Ekstedt and Skantze 2022), on 0.2-s rows.

A *shift* or a *hold* is a silence with one side alone for 1 s before it, and one side alone for 1 s
after it. A side's own pauses count as its speech. A *backchannel* lasts at most 1 s, with 1 s of
its speaker's silence on either side.
"""

import numpy as np

from floorcast.metrics.bootstrap import Bootstrap, Figure, Figures, ratio
from floorcast.metrics.reference import Reference
from floorcast.timeline.rows import OTHERS, WEARER

ALONE_ROWS = BACKCHANNEL_ROWS = 5
SILENCE_ROWS, AHEAD_ROWS, CONTEXT_ROWS = 2, 2, 15
FAR_FROM_END_ROWS = 10
NOW_HORIZONS = 3  # VAP's `p_now` covers 0.6 s, and `p_future` the rest
BINS = 200
SILENCE, BOTH = 0, 3  # between them: the wearer alone, and others alone


def vap_figures(reference: Reference, probs: np.ndarray, bootstrap: Bootstrap) -> Figures:
    labels, unit = reference.pool.labels, reference.pool.unit
    stretch, rows = labels.stretch, np.arange(len(labels))
    who = labels.wearer + 2 * labels.others.astype(np.int8)
    start, end, state = _runs(who, stretch)
    last, first = np.append(SILENCE, state[:-1]), np.append(state[1:], SILENCE)
    inside = _inside(start - 1, end, stretch)
    pause = inside & (state == SILENCE) & (last == first) & (last != BOTH)
    filled = np.repeat(np.where(pause, last, state), end - start)
    opened, closed, _ = _runs(filled, stretch)
    since = rows + 1 - np.repeat(opened, closed - opened)  # rows in this state, this one included
    until = np.repeat(closed, closed - opened) - rows
    usable = reference.valid & _inside(rows - CONTEXT_ROWS + 1, rows, stretch)
    alone = (filled != SILENCE) & (filled != BOTH)

    silent = inside & (state == SILENCE) & (end - start >= SILENCE_ROWS)
    begins, ends = start[silent], end[silent]
    clean = alone[begins - 1] & alone[ends] & usable[begins]
    clean &= (since[begins - 1] >= ALONE_ROWS) & (until[ends] >= ALONE_ROWS)
    begins, shifts = begins[clean], (who[begins - 1] != who[ends])[clean]
    held = usable & alone & (since > ALONE_ROWS) & (until > FAR_FROM_END_ROWS)

    def listeners_share(at: np.ndarray, speaker: np.ndarray, horizons: slice) -> np.ndarray:
        wearer, others = (probs[at, horizons, side].sum(axis=1) for side in (WEARER, OTHERS))
        return np.where(speaker == WEARER, others, wearer) / (wearer + others + 1e-12)

    def before(moments: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ahead = (moments[:, None] - np.arange(1, AHEAD_ROWS + 1)).ravel()
        at = np.concatenate([ahead[usable[ahead]], np.flatnonzero(negatives)])
        return at, np.arange(len(at)) < usable[ahead].sum()

    said = listeners_share(begins, who[begins - 1], slice(NOW_HORIZONS)) > 0.5
    figures = {"shift_hold_accuracy": _balanced(bootstrap, unit[begins], shifts, said)}
    at, truth = before(begins[shifts], held)
    scores = listeners_share(at, filled[at], slice(NOW_HORIZONS, None))
    figures["shift_prediction_auc"] = _auc(bootstrap, unit[at], truth, scores)
    if labels.overlap_known:  # the wearer's, as the classes hide others' speech under theirs
        start, end, speaks = _runs(filled & WEARER, stretch)
        lengths = end - start
        apart = np.minimum(np.append(0, lengths[:-1]), np.append(lengths[1:], 0)) >= ALONE_ROWS
        brief = (speaks > 0) & (lengths <= BACKCHANNEL_ROWS) & apart
        at, truth = before(
            start[brief & _inside(start - 1, end, stretch)], held & (filled == OTHERS)
        )
        scores = probs[at, :NOW_HORIZONS, WEARER].mean(axis=1)
        figures["backchannel_prediction_auc"] = _auc(bootstrap, unit[at], truth, scores)
    return {(f"vap_{name}", ""): figure for name, figure in figures.items()}


def _runs(values: np.ndarray, stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    start = np.flatnonzero(np.append(True, (np.diff(values) != 0) | (np.diff(stretch) != 0)))
    return start, np.append(start[1:], len(values)), values[start]


def _inside(first: np.ndarray, last: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Whether both rows are there, in one stretch."""
    same = stretch[np.maximum(first, 0)] == stretch[np.minimum(last, len(stretch) - 1)]
    return same & (first >= 0) & (last < len(stretch))


def _balanced(
    bootstrap: Bootstrap, unit: np.ndarray, truth: np.ndarray, said: np.ndarray
) -> Figure:
    recalls = [bootstrap.share(unit[truth == kind], said[truth == kind] == kind) for kind in (0, 1)]
    draws = 50 * (recalls[0] + recalls[1])
    return Figure(float(draws[0]), len(truth), draws)


def _auc(bootstrap: Bootstrap, unit: np.ndarray, truth: np.ndarray, scores: np.ndarray) -> Figure:
    """Scores are binned at quantiles of the positives', and a bin's members count as tied."""
    edges = (
        np.quantile(scores[truth], np.linspace(0, 1, BINS), method="lower") if truth.any() else []
    )
    bins = np.searchsorted(edges, scores, "left") + np.searchsorted(edges, scores, "right")
    negatives, positives = (
        bootstrap.counts(unit[truth == kind], bins[truth == kind], 2 * BINS + 1) for kind in (0, 1)
    )
    below = negatives.cumsum(axis=1) - negatives / 2
    draws = 100 * ratio(
        (positives * below).sum(axis=1), positives.sum(axis=1) * negatives.sum(axis=1)
    )
    return Figure(float(draws[0]), int(truth.sum()), draws)
