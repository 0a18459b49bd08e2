"""A run's recipe: shared settings, and conditions that each change some of them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    StringConstraints,
    field_serializer,
    model_validator,
)

from floorcast.formats.files import file_digest
from floorcast.metrics.bootstrap import RESAMPLES
from floorcast.metrics.thresholds import Wanted
from floorcast.settings import Settings, merge

IMPORTED = "imported-forecast"  # the task of a run that `import-forecasts` made
ConditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w+-]*$")]


class ScoringOptions(Wanted):
    """A recipe's `[scoring]` table."""

    resamples: int = Field(default=RESAMPLES, ge=100, le=20_000)
    mask: Path | None = None  # an .npz by recording, which narrows the causal-valid timeline
    annotations: Path | None = None  # adds the opportunity-conditioned results
    audit: Path | None = None  # the folder of their audit

    @model_validator(mode="after")
    def _audit_is_of_annotations(self) -> Self:
        if self.audit and not self.annotations:
            raise ValueError("an audit needs the annotations that it is of")
        return self

    @property
    def inputs(self) -> dict[str, str]:
        return {"mask": file_digest(self.mask)} if self.mask else {}


class Recipe(Settings):
    """The keys below belong to the whole run. All others are the task's, and it validates them."""

    model_config = ConfigDict(extra="allow")

    description: str = ""
    task: str = "forecast"
    study: str = ""  # which study's table and rules the report applies
    seeds: list[NonNegativeInt] = Field([0], min_length=1)
    conditions: dict[ConditionName, dict[str, Any]] = Field({"model": {}}, min_length=1)
    comparisons: list[tuple[str, str]] = []  # paired differences, first minus second
    base: str = ""  # a checkpoint, or an earlier run
    base_job: str = ""  # which job of that run: CONDITION or CONDITION:SEED
    modes: list[Literal["group", "pair"]] = ["group", "pair"]  # which views are used
    train_on: list[Literal["train", "select"]] = ["train"]
    seen_in_training: list[Literal["train", "select"]] = []  # by a base that was trained elsewhere
    hold_out_calibration: bool = False
    scoring: ScoringOptions = ScoringOptions()

    def task_settings(self, condition: str) -> dict[str, Any]:
        return merge(self.model_extra or {}, self.conditions[condition])

    def base_settings(self, condition: str) -> dict[str, Any] | None:
        """A condition's `[model.base]`."""
        model = self.task_settings(condition).get("model")
        base = model.get("base") if isinstance(model, dict) else None
        return base if isinstance(base, dict) else None

    def start_from(self, condition: str) -> str | None:
        """The condition of the earlier run that this one continues."""
        return self.task_settings(condition).get("start_from")

    @property
    def forecasts(self) -> bool:
        """Whether it trains a forecaster, which alone is a whole model."""
        return self.task.endswith("forecast")

    @property
    def imported(self) -> bool:
        return self.task == IMPORTED

    @field_serializer("scoring")
    def _as_written(self, scoring: ScoringOptions) -> dict[str, Any]:
        return scoring.model_dump(mode="json", exclude_unset=True, exclude_none=True)
