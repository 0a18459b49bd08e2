"""What every corpus is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from floorcast.timeline.rows import OTHERS, WEARER, Labels, Span, Word, covered

Split = Literal["train", "select", "test"]
SPLITS: tuple[Split, ...] = ("train", "select", "test")
# `arrays["marks"]` gives the one after each word. They are for targets, never for inputs.
MARKS = ("", ",", ".", "?")


class View(NamedTuple):
    """One choice of wearer. Everyone else is others."""

    name: str  # unique within its recording
    mode: str  # "pair" or "group"
    wearer: tuple[str, ...]


class Clip(NamedTuple):
    """Media for a run of rows. The files stay where they are."""

    first_row: int
    rows: int
    sound: str | None = None  # may be the video's own file
    video: str | None = None
    array: str | None = None  # every channel of a microphone array
    banner: int = 0  # columns on the video's left that are not the camera's


@dataclass(frozen=True)
class Recording:
    name: str
    split: Split
    rows: int
    views: list[View]
    speech: list[Span] | None  # None where there are only one-hot targets, in `arrays["classes"]`
    words: list[Word] = field(default_factory=list)
    stretch_starts: tuple[int, ...] = (0,)
    censored_rows: tuple[int, ...] = ()  # rows that fake a pause
    clips: list[Clip] = field(default_factory=list)
    calibration: bool = False  # thresholds are fitted on it
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # such as boxes; of any length

    @property
    def stretches(self) -> list[range]:
        bounds = [*self.stretch_starts, self.rows]
        return [range(*bounds[index : index + 2]) for index in range(len(self.stretch_starts))]

    def labels(self, view: View) -> Labels:
        stretch = np.searchsorted(self.stretch_starts, np.arange(self.rows), side="right") - 1
        censored = np.isin(np.arange(self.rows), self.censored_rows)
        if self.speech is None:
            classes = self.arrays["classes"]
            return Labels(classes == WEARER, classes == OTHERS, stretch, censored, False)
        wearer = covered((span for span in self.speech if span.speaker in view.wearer), self.rows)
        others = covered((s for s in self.speech if s.speaker not in view.wearer), self.rows)
        return Labels(wearer, others, stretch, censored, given_classes=self.arrays.get("classes"))


def speaker_views(speakers: Iterable[str]) -> list[View]:
    """Group: each person in turn is the wearer. Pair: each is others, and the rest the wearer."""
    people = sorted(set(speakers))
    pairs = [
        View(f"pair-{person}", "pair", tuple(other for other in people if other != person))
        for person in people
    ]
    groups = [View(f"group-{person}", "group", (person,)) for person in people]
    return pairs if len(people) <= 2 else groups + pairs


@dataclass(frozen=True)
class ImportedFeature:
    """Arrays that come with a corpus, by recording and then by name. Each is [rows, ...]."""

    identity: dict[str, Any]  # what tells these arrays from others of the same name
    arrays: dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Corpus:
    name: str
    recordings: list[Recording]
    # What reports and later steps must know, as JSON. `synthetic: true` marks every figure, and
    # `caveats` is a list of sentences for reports.
    facts: dict[str, Any] = field(default_factory=dict)
    features: dict[str, ImportedFeature] = field(default_factory=dict)
