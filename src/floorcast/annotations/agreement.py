"""How well labels agree with people's verdicts, from a sample stratified by label.

Each stratum is weighted back to its share of the table. Intervals come from a Jeffreys posterior in
each, so a small sample with no disagreement does not pass for certainty. As in Jeffreys'
interval for one rate, an outcome that was never seen counts only towards the end on its own side.
"""

from typing import Any

import numpy as np

from floorcast.annotations.table import NO, UNSURE, YES
from floorcast.metrics.bootstrap import ratio

ANSWERS = (YES, NO, UNSURE)
DRAWS = 4000
AGREEING = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 0]], bool)  # by label and verdict


def agreement(counts: np.ndarray, population: np.ndarray) -> dict[str, Any]:
    """`counts` is [label, verdict] over `ANSWERS`, and `population` the table's count by label.

    Only yes marks a window, so an unsure label counts as no. Unsure verdicts are left out.
    """
    rng, weights = np.random.default_rng(0), (population / population.sum())[:, None]

    def posterior(ruled_out: np.ndarray) -> np.ndarray:
        prior = np.where(ruled_out & (counts == 0), 0, 0.5)
        return weights * np.stack([rng.dirichlet(row, DRAWS) for row in counts + prior], axis=1)

    sampled = counts.sum(axis=1, keepdims=True)
    shares = weights * np.nan_to_num(ratio(counts, sampled))
    worst, best = (_figures(posterior(side)) for side in (AGREEING, ~AGREEING))
    low, high = np.quantile(posterior(np.zeros_like(AGREEING)), [0.025, 0.975], axis=0)
    low, high = np.where(counts == 0, 0, low), np.where(counts == sampled, weights, high)
    return {
        name: _interval(value, np.quantile(worst[name], 0.025), np.quantile(best[name], 0.975))
        for name, value in _figures(shares).items()
    } | {
        "confusion": {
            label: {
                verdict: {"count": int(counts[row, column])}
                | _interval(*(part[row, column] for part in (shares, low, high)))
                for column, verdict in enumerate(ANSWERS)
            }
            for row, label in enumerate(ANSWERS)
            if population[row]
        },
    }


def _figures(shares: np.ndarray) -> dict[str, np.ndarray]:
    """`shares` is [..., label, verdict]."""
    table = np.stack([shares[..., 0, :2], shares[..., 1:, :2].sum(axis=-2)], axis=-2)
    table = ratio(table, table.sum(axis=(-2, -1), keepdims=True))
    agreed = np.trace(table, axis1=-2, axis2=-1)
    by_chance = np.vecdot(table.sum(axis=-2), table.sum(axis=-1))
    return {"agreement": agreed, "kappa": ratio(agreed - by_chance, 1 - by_chance)}


def _interval(value: Any, low: Any, high: Any) -> dict[str, float | None]:
    ends = {"value": value, "low": low, "high": high}
    if np.isnan(list(ends.values())).any():
        return dict.fromkeys(ends)
    return {name: round(float(end), 4) for name, end in ends.items()}
