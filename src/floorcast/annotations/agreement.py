"""How well labels agree with people's verdicts, from a sample stratified by label.

Each stratum is weighted back to its share of the table. Intervals come from a Jeffreys posterior in
each, so a small sample with no disagreement does not pass for certainty.
"""

from typing import Any

import numpy as np

from floorcast.annotations.table import NO, UNSURE, YES
from floorcast.metrics.bootstrap import ratio

ANSWERS = (YES, NO, UNSURE)
DRAWS = 4000


def agreement(counts: np.ndarray, population: np.ndarray) -> dict[str, Any]:
    """`counts` is [label, verdict] over `ANSWERS`, and `population` the table's count by label.

    Only yes marks a window, so an unsure label counts as no. Unsure verdicts are left out.
    """
    rng, weights = np.random.default_rng(0), (population / population.sum())[:, None]
    observed = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    drawn = np.stack([rng.dirichlet(row + 0.5, DRAWS) for row in counts], axis=1)
    shares = weights * np.concatenate([observed[None], drawn])  # [1 + draws, label, verdict]
    table = np.stack([shares[:, 0, :2], shares[:, 1:, :2].sum(axis=1)], axis=1)
    table = ratio(table, table.sum(axis=(1, 2), keepdims=True))
    agreed = np.trace(table, axis1=1, axis2=2)
    by_chance = np.vecdot(table.sum(axis=1), table.sum(axis=2))
    return {
        "agreement": _with_interval(agreed),
        "kappa": _with_interval(ratio(agreed - by_chance, 1 - by_chance)),
        "confusion": {
            label: {
                verdict: {
                    "count": int(counts[row, column]),
                    **_with_interval(shares[:, row, column]),
                }
                for column, verdict in enumerate(ANSWERS)
            }
            for row, label in enumerate(ANSWERS)
            if population[row]
        },
    }


def _with_interval(draws: np.ndarray) -> dict[str, float | None]:
    if np.isnan(draws[0]):
        return dict.fromkeys(("value", "low", "high"))
    value, (low, high) = draws[0], np.quantile(draws[1:], [0.025, 0.975])
    ends = {"value": value, "low": min(low, value), "high": max(high, value)}
    return {name: round(float(end), 4) for name, end in ends.items()}
