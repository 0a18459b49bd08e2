"""A given checkpoint, checked against the figure reported for EgoSpeak's weights."""

import math

from floorcast.report.results import Results
from floorcast.report.study import Check, Row
from floorcast.store.runs import Run
from floorcast.studies.easycom.reported import (
    FROZEN,
    Reported,
    ResidualStudy,
    reads_released,
)

RELEASED_MAP = FROZEN[3]
RELEASED_TOLERANCE = 0.01  # points: far above rounding between devices, far below a wrong row set
RELEASED_INPUTS = {"egospeak-rgb.values", "egospeak-audio.values"}
RELEASED_WEIGHTS = (
    "The released EgoSpeak weights were trained on Session 12 and chosen on Sessions 1-3."
)
RELEASED_FEATURES = (
    'Whether EgoSpeak\'s released features look ahead is unknown, and "causal-valid" does not '
    "certify them."
)


class Study(ResidualStudy):
    title = "The given base"
    reported = Reported("test", "Sessions 1-3", {"frozen": FROZEN})

    def add_reported(self, results: Results, rows: list[Row]) -> str:
        source = super().add_reported(results, rows)
        if source and results.split == self.reported.split:
            pairs = zip(rows[0].values, FROZEN, strict=True)
            rows.append(Row("difference", [ours - theirs for ours, theirs in pairs], "+"))
        return source

    def input_caveats(self, run: Run) -> list[str]:
        if not reads_released(run):
            return []
        while earlier := run.earlier:
            run = earlier
        return [RELEASED_WEIGHTS, RELEASED_FEATURES] if run.recipe.base else [RELEASED_FEATURES]

    def check(self, results: Results) -> Check:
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
