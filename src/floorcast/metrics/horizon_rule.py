"""Event scores for a model that forecasts only the ten horizons."""

import numpy as np

from floorcast.metrics.protocol import YIELD_RULE_HORIZONS
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import BACKGROUND, OTHERS, WEARER


def event_scores(forecast: Forecast) -> dict[str, np.ndarray]:
    """The model's own `enter` and `yield` where it has them, and otherwise the rule's."""
    return {
        "entry": _enter(forecast.probs) if forecast.enter is None else forecast.enter,
        "yield": _yield(forecast.probs) if forecast.yield_ is None else forecast.yield_,
    }


def _enter(probs: np.ndarray) -> np.ndarray:
    """The chance that the first speech is the wearer's, were the horizons independent."""
    silent_before = np.cumprod(probs[:, :-1, BACKGROUND], axis=1)
    return probs[:, 0, WEARER] + (silent_before * probs[:, 1:, WEARER]).sum(axis=1)


def _yield(probs: np.ndarray) -> np.ndarray:
    """The wearer wins an overlap, so `others` means that the wearer stopped and they did not."""
    return probs[:, :YIELD_RULE_HORIZONS, OTHERS].mean(axis=1)
