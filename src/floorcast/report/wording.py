"""Figures and names as a report writes them."""

import math
from collections.abc import Iterable

import numpy as np

from floorcast.metrics.bootstrap import Estimate

MISSING = "\N{EN DASH}"
METRIC_NAMES = {
    "map": "mAP",
    "ap_background": "background AP",
    "ap_wearer": "wearer AP",
    "ap_others": "others AP",
    "onset_ap": "onset AP",
    "offset_ap": "offset AP",
}


def number(value: float | np.floating, decimals: int = 2, sign: str = "") -> str:
    return f"{value:{sign}z,.{decimals}f}" if math.isfinite(value) else MISSING


def with_interval(estimate: Estimate | None, decimals: int = 2, sign: str = "") -> str:
    if estimate is None:
        return MISSING
    return _bracketed((estimate.value, estimate.low, estimate.high), decimals, sign)


def rate(estimate: Estimate) -> str:
    return with_interval(estimate, 1)


def _bracketed(bounds: Iterable[float], decimals: int, sign: str = "") -> str:
    value, low, high = (number(bound, decimals, sign) for bound in bounds)
    if value == MISSING:
        return value
    return f"{value} [no interval]" if MISSING in (low, high) else f"{value} [{low}, {high}]"


def metric_name(metric: str, horizon: str = "") -> str:
    """Such as `0.2-s mAP`, `mean onset AP` or `false entry at 50`."""
    if metric not in METRIC_NAMES:
        return metric.replace("_", " ").replace("vap ", "VAP ").replace(" auc", " AUC")
    prefix = {"": "", "mean": "mean "}.get(horizon, f"{horizon}-s ")
    return prefix + METRIC_NAMES[metric]


def capital(text: str) -> str:
    return text if text.startswith("mAP") else text[:1].upper() + text[1:]


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def series(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
