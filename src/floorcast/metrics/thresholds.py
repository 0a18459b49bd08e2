"""Operating points: fitted on a calibration split, stored with the model, applied unchanged."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json
from floorcast.metrics.baselines import tune_rule, window_curve
from floorcast.metrics.protocol import PROTOCOL, RECALLS
from floorcast.metrics.reference import Events
from floorcast.settings import Settings

THRESHOLDS = "thresholds.json"
Percent = Annotated[float, Field(ge=1, le=100)]


class Wanted(Settings):
    """The operating points to fit, in percent."""

    recall: Sequence[Percent] = RECALLS
    false_rate: Sequence[Percent] = (10,)


class Fitted(Settings):
    """For one kind of window."""

    thresholds: dict[str, float]  # by target, such as recall_50 or false_10
    rule: str  # the baseline rule that was tuned on the same windows


class Calibration(Settings):
    protocol: dict[str, Any] = PROTOCOL
    fitted_on: list[str] = []
    notes: list[str] = []
    inputs: dict[str, str] = {}  # hashes of the files that decide what is scored
    modes: dict[str, dict[str, Fitted]] = {}  # by mode, then by kind


def fit_thresholds(events: Events, peaks: np.ndarray, wanted: Wanted) -> dict[str, float]:
    """The highest threshold that reaches each recall; the lowest that keeps to each false rate.

    There are none without both event and competing windows.
    """
    curve = window_curve(events, peaks)
    if not (curve.positives[-1] and curve.negatives[-1]):
        return {}
    thresholds = np.append(curve.thresholds[1] + 1e-6, curve.thresholds[1:])
    reaching = {f"recall_{r:g}": thresholds[curve.recall >= r][0] for r in wanted.recall}
    keeping = {f"false_{f:g}": thresholds[curve.false_rate <= f][-1] for f in wanted.false_rate}
    return {target: float(threshold) for target, threshold in (reaching | keeping).items()}


def fit(events: Events, scores: np.ndarray, wanted: Wanted) -> Fitted:
    thresholds = fit_thresholds(events, events.held(scores).max(axis=1), wanted)
    return Fitted(thresholds=thresholds, rule=tune_rule(events))


def read_calibration(path: Path) -> Calibration:
    return parse_calibration(read_json(path), path)


def parse_calibration(fields: Any, where: object) -> Calibration:
    calibration = Calibration.parse(fields, where)
    if calibration.protocol != PROTOCOL:
        raise FloorcastError(
            f"{where}: the thresholds are of another event protocol; fit them again"
        )
    return calibration
