"""The policy's settings, and their named sets."""

from typing import Any, Self

import pydantic
from pydantic import Field

from floorcast.runtime.acknowledgements import ACKNOWLEDGEMENTS
from floorcast.settings import Settings


class PolicySettings(Settings):
    """Each threshold holds at its `min` time, and falls in a straight line to 0 at its `max`."""

    enter_threshold: float = Field(default=0.75, ge=0, le=1)
    min_wait_s: float = Field(default=0.3, ge=0)
    max_wait_s: float | None = 3.0  # None: silence alone is never a reason to speak
    likely_threshold: float = Field(default=0.1, ge=0, le=1)  # for `likely_end`
    yield_threshold: float = Field(default=0.9, ge=0, le=1)
    min_overlap_s: float = Field(default=0.5, ge=0)
    max_overlap_s: float = 0.7
    open_after_s: float | None = Field(default=None, ge=0)  # speak first, if nobody has by then
    prompt_after_s: float | None = Field(default=None, gt=0)  # speak again, if nobody answers
    language: str = "en"  # chooses the acknowledgements, unless they are given
    acknowledgements: frozenset[str] = ACKNOWLEDGEMENTS["en"]  # phrases that do not interrupt
    transcript_delay_s: float = Field(default=1.5, ge=0)  # how late the recogniser usually is

    @pydantic.model_validator(mode="before")
    @classmethod
    def _acknowledgements_of_language(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "acknowledgements" in values or "language" not in values:
            return values
        code = str(values["language"]).replace("_", "-").partition("-")[0].lower()
        if code not in ACKNOWLEDGEMENTS:
            raise ValueError(
                f"no acknowledgements for the language {values['language']!r}; give your own, "
                f"or choose from {', '.join(ACKNOWLEDGEMENTS)}"
            )
        return values | {"acknowledgements": ACKNOWLEDGEMENTS[code]}

    @pydantic.model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        for name, least, most in [
            ("wait", self.min_wait_s, self.max_wait_s),
            ("overlap", self.min_overlap_s, self.max_overlap_s),
        ]:
            if most is not None and most < least:
                raise ValueError(f"max_{name}_s is {most:g}, below min_{name}_s of {least:g}")
        return self


_BALANCED = PolicySettings().model_dump(
    exclude={"open_after_s", "prompt_after_s", "language", "acknowledgements", "transcript_delay_s"}
)
PRESETS: dict[str, dict[str, Any]] = {
    "balanced": _BALANCED,
    "eager": _BALANCED
    | dict(
        enter_threshold=0.5, min_wait_s=0.15, max_wait_s=1, min_overlap_s=0.15, max_overlap_s=0.3
    ),
    "patient": _BALANCED | dict(enter_threshold=0.9, min_wait_s=0.6, max_wait_s=3.5),
    "dictation": _BALANCED | dict(enter_threshold=1, min_wait_s=2, max_wait_s=4),
    "meeting": _BALANCED | dict(enter_threshold=0.8, min_wait_s=0.6, max_wait_s=None),
}


def default_preset(mode: str) -> str:
    return "meeting" if mode == "group" else "balanced"
