"""The figures that the two studies reported on EasyCom. floorcast has not verified them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from floorcast.report.results import Results


class Column(NamedTuple):
    heading: str
    metric: str
    horizon: str = "mean"
    timeline: str = "causal_valid"


class Reported(NamedTuple):
    split: str
    source: str
    figures: Mapping[str, tuple[float, ...]]  # by condition, one for each of the study's columns


RESIDUAL_COLUMNS = (
    Column("0.2-s mAP, causal-valid", "map", "0.2"),
    Column("0.2-s wearer AP, causal-valid", "ap_wearer", "0.2"),
    Column("Mean mAP, causal-valid", "map"),
    Column("Mean mAP, full", "map", timeline="full"),
    Column("Mean onset AP", "onset_ap"),
    Column("Mean offset AP", "offset_ap"),
)
SCREEN_COLUMNS = (
    Column("0.2-s mAP", "map", "0.2"),
    Column("Background", "ap_background", "0.2"),
    Column("Wearer", "ap_wearer", "0.2"),
    Column("Others", "ap_others", "0.2"),
    Column("Mean mAP", "map"),
)

FROZEN = (74.204, 63.750, 61.193, 61.155, 24.491, 38.024)
FUSED = (77.739, 72.716, 62.714, 62.676, 25.091, 40.604)
SCREEN = {
    "audio": (72.579, 59.846, 66.825, 91.067, 58.773),
    "visibility-only": (71.951, 57.856, 66.735, 91.260, 58.865),
    "delayed": (72.023, 57.863, 66.886, 91.319, 58.896),
    "aggregate-visible": (79.546, 69.794, 72.653, 96.190, 61.684),
    "per-person": (78.805, 69.741, 71.005, 95.668, 61.109),
    "shuffled-id": (78.863, 68.701, 71.855, 96.033, 61.186),
}
REPORTED = {
    "base": Reported("test", "Sessions 1-3", {"frozen": FROZEN}),
    "base-train": Reported("test", "Sessions 1-3, for the released weights", {"frozen": FROZEN}),
    "stage-one": Reported("test", "Sessions 1-3, one seed", {"frozen": FROZEN, "fused": FUSED}),
    "stage-two": Reported(
        "test", "Sessions 1-3, one seed", {"frozen": FROZEN, "stage-one fused": FUSED}
    ),
    "oracle-screen": Reported("select", "Session 12, one seed", SCREEN),
    "visible-speakers": Reported(
        "select",
        "Session 12, one seed",
        {name: SCREEN[name] for name in ("audio", "aggregate-visible")},
    ),
}

RELEASED_MAP = FROZEN[3]
RELEASED_TOLERANCE = 0.01  # points: far above rounding between devices, far below a wrong row set
RELEASED_INPUTS = {"egospeak-rgb.values", "egospeak-audio.values"}


def reported_for(results: Results) -> Reported | None:
    """Only real EasyCom has figures to set beside the user's."""
    store = results.store
    real = store is not None and store.corpus == "easycom" and not store.facts.get("synthetic")
    return REPORTED.get(results.study) if real else None


class Check(NamedTuple):
    passed: bool | None  # None where the figures do not compare
    sentence: str


def check_released_base(results: Results) -> Check:
    """Whether a `base` run gives the full-timeline mean mAP reported for EgoSpeak's weights."""
    run, store = results.run, results.store
    inputs = (run.recipe.base_settings(run.conditions[0]) or {}).get("inputs", ())
    obstacle = None
    if store is None or not store.facts.get("released"):
        obstacle = "it needs a store with EgoSpeak's released arrays"
    elif set(inputs) != RELEASED_INPUTS or run.earlier:
        obstacle = "it is for the released audio-and-video checkpoint on the released features"
    elif results.split != "test":
        obstacle = "it is on Sessions 1-3, which `floorcast freeze` and `floorcast test` score"
    if obstacle:
        return Check(None, f"The reported {RELEASED_MAP} is not checked: {obstacle}.")
    value = results.mean(run.conditions[0], timeline="full")
    found = f"The full-timeline mean mAP is {value:.3f}"
    if math.isclose(value, RELEASED_MAP, abs_tol=RELEASED_TOLERANCE):
        return Check(True, f"{found}, which matches the reported {RELEASED_MAP}.")
    return Check(
        False,
        f"{found}, which does not match the reported {RELEASED_MAP}: it is off by "
        f"{value - RELEASED_MAP:+.3f}, where {RELEASED_TOLERANCE} is allowed. Check that the "
        "checkpoint and the arrays are the released ones before building on this base.",
    )
