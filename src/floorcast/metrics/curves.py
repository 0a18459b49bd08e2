"""How many positives and negatives reach each threshold, and what follows from that.

Scores are finite, and equal scores always fall on the same side of a threshold.
"""

from dataclasses import dataclass

import numpy as np

from floorcast.metrics.bootstrap import Bootstrap, ratio

RESAMPLED_THRESHOLDS = 256


@dataclass(frozen=True)
class Curve:
    thresholds: np.ndarray  # [K], falling from one that nothing reaches to one that all reach
    positives: np.ndarray  # [..., K]
    negatives: np.ndarray  # [..., K]

    @classmethod
    def of(cls, positive: np.ndarray, score: np.ndarray) -> "Curve":
        """At every distinct score."""
        thresholds = np.append(np.unique(score), np.inf)[::-1]
        groups = (np.sort(score[members]) for members in (positive, ~positive))
        return cls(thresholds, *(len(g) - np.searchsorted(g, thresholds) for g in groups))

    @classmethod
    def resampled(
        cls,
        positive: np.ndarray,
        score: np.ndarray,
        unit: np.ndarray,
        bootstrap: Bootstrap,
        corners: bool,
    ) -> "Curve":
        """One curve for each draw, at up to 256 quantiles of the positives' scores.

        Units are counted once, so a resample costs nothing for each row. `corners` adds a threshold
        just above each, which interpolation needs.
        """
        ranked = np.sort(score[positive])
        edges = np.unique(ranked[:: -(-len(ranked) // RESAMPLED_THRESHOLDS) or 1])
        if corners:
            edges = np.union1d(edges, np.nextafter(edges, np.inf))
        edges = np.concatenate([[-np.inf], edges, [np.inf]], dtype=score.dtype)
        cell = np.searchsorted(edges[1:], score, side="right") + positive * len(edges)
        counts = bootstrap.unit_counts(unit, cell, 2 * len(edges)).reshape(-1, 2, len(edges))
        negatives, positives = counts[:, :, ::-1].cumsum(axis=2, dtype=float).swapaxes(0, 1)
        return cls(edges[::-1], bootstrap.weights @ positives, bootstrap.weights @ negatives)

    @property
    def recall(self) -> np.ndarray:
        return ratio(100 * self.positives, self.positives[..., -1:])

    @property
    def false_rate(self) -> np.ndarray:
        return ratio(100 * self.negatives, self.negatives[..., -1:])

    def average_precision(self) -> np.ndarray:
        precision = self.positives / np.maximum(self.positives + self.negatives, 1)
        area = np.vecdot(np.diff(self.positives), precision[..., 1:])
        return ratio(area, self.positives[..., -1])

    def false_rate_at(self, recall: float) -> np.ndarray:
        """In percent, on the line between the thresholds on either side of `recall` percent."""
        wanted = recall * self.positives[..., -1:]
        reached = np.argmax(100 * self.positives >= wanted, axis=-1, keepdims=True)
        below, above, false_below, false_above = (
            np.take_along_axis(counts, index, axis=-1)
            for counts in (self.positives, self.negatives)
            for index in (reached - 1, reached)
        )
        false = false_below + (false_above - false_below) * ratio(
            wanted / 100 - below, above - below
        )
        return ratio(100 * false, self.negatives[..., -1:])[..., 0]


def centred(draws: np.ndarray, exact: float) -> np.ndarray:
    """Take out the small error that fewer thresholds give, as measured on the sample itself."""
    return draws - draws[0] + exact
