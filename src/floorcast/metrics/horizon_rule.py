"""Event scores for a model that forecasts only the ten horizons."""

import numpy as np

from floorcast.metrics.protocol import YIELD_RULE_HORIZONS
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import BACKGROUND, OTHERS, WEARER


def event_scores(forecast: Forecast) -> dict[str, np.ndarray]:
    """The model's own `enter` and `yield` where it has them, and otherwise the rule's."""
    probs = forecast.probs
    return {
        "entry": speaks_first(probs, WEARER) if forecast.enter is None else forecast.enter,
        "yield": _yield(probs) if forecast.yield_ is None else forecast.yield_,
    }


def speaks_first(probs: np.ndarray, side: int) -> np.ndarray:
    """The chance that the first speech is this class's, were the horizons independent."""
    silent_before = probs[..., :-1, BACKGROUND].cumprod(axis=-1)
    return probs[..., 0, side] + (silent_before * probs[..., 1:, side]).sum(axis=-1)


def _yield(probs: np.ndarray) -> np.ndarray:
    """The wearer wins an overlap, so `others` means that the wearer stopped and they did not."""
    return probs[:, :YIELD_RULE_HORIZONS, OTHERS].mean(axis=1)
