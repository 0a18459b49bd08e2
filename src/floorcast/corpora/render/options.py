"""What can be set, and the fixed facts of EasyCom's format."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from floorcast.frontend.resample import RATE
from floorcast.settings import Settings

FPS = 20
FRAME_SAMPLES = RATE // FPS
WEARER_ID = 2
MAX_CLIPS = 50  # with the gaps, a clip's name must still be a minute of the hour

Session = Annotated[int, Field(ge=1, le=12)]
Seconds = Annotated[float, Field(ge=1)]


class Options(Settings):
    seed: NonNegativeInt = 0
    data: Path | None = None  # holds ami/, voices/ and faces/
    sessions: list[Session] = Field(default=list(range(1, 13)), min_length=1)
    seconds: Seconds = 65  # of each session
    lengths: dict[Session, Seconds] = {}  # sessions of another length
    clip_seconds: int = Field(default=60, ge=1, le=60)
    height: int = Field(
        default=180, ge=36, le=1080, multiple_of=18
    )  # so that 16:9 is whole and even
    sample_rate: Literal[16_000, 48_000] = 48_000
    media: bool = True  # without: annotations and targets only

    guests: int = Field(
        default=3, ge=3, le=5
    )  # people besides the wearer; past three, they only listen
    others_db: float = Field(default=0, ge=-30, le=60)  # their speech against the babble
    rt60_s: float = Field(default=0.6, ge=0.05, le=0.75)
    out_of_view: float = Field(default=0.2, ge=0, le=0.6)  # share of their speech

    # The real files may have either form.
    boxes_include_banner: bool = True
    capped_ends: bool = True  # no End_Frame is past its clip's last frame

    @model_validator(mode="after")
    def _clips_can_be_named(self) -> Self:
        if max([self.seconds, *self.lengths.values()]) > MAX_CLIPS * self.clip_seconds:
            raise ValueError(f"a session has at most {MAX_CLIPS} clips of `clip_seconds`")
        return self
