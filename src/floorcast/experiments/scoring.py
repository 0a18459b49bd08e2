"""Score a run's forecasts."""

from collections.abc import Sequence

import numpy as np

from floorcast.settings import Settings
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.timeline.rows import Labels


class ScoringOptions(Settings):
    """A recipe's `[scoring]` table."""


def select_map(
    labels: Sequence[Labels], probs: Sequence[np.ndarray], valid: Sequence[np.ndarray]
) -> float:
    """Causal-valid mean mAP, in percent."""
    raise NotImplementedError


def score_run(run: Run, store: Store, splits: list[str]) -> None:
    """Write these splits' lines of metrics.csv."""
