"""What a stage is, and what it works on. Training makes a model's inputs with the same stages."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from floorcast.formats.media import Picture
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.media_rows import KnownWord
from floorcast.runtime.graph import Arrays, Graph
from floorcast.runtime.manifest import Manifest
from floorcast.settings import Settings
from floorcast.timeline.rows import Span, Word

SIDES = ("wearer", "others")


@dataclass
class Rows:
    """One stream's next rows."""

    first: int  # how many the stream has had before
    count: int
    mode: str
    sound: np.ndarray | None  # [channels, 3200 * count]; SIDES, unless the model is first-person
    known: np.ndarray | None = None  # [count, 10, 2] activity that is given; NaN where it is not
    words: Sequence[KnownWord] = ()  # the speaker is one of SIDES
    pictures: Sequence[Picture | None] = ()
    turn_score: float | None = None  # another detector's logit that the present pause ends a turn
    prepared: Arrays = field(default_factory=dict)  # a transcript's `by_row` and `by_word`


@dataclass
class Transcript:
    """An annotated conversation, from one wearer's view."""

    speech: Sequence[Span]
    words: Sequence[Word]
    wearer: Collection[str]
    mode: str
    rows: int
    ticks: np.ndarray | None = None  # activity to use in place of the spans'
    by_row: Arrays = field(default_factory=dict)
    by_word: Arrays = field(default_factory=dict)

    def blocks(self, size: int) -> Iterator[Rows]:
        ticks = self.ticks
        if ticks is None:
            ticks = activity_ticks(self.speech, self.wearer, self.rows)
        words = [KnownWord(w.row, SIDES[w.speaker not in self.wearer], w.text) for w in self.words]
        at = np.array([word.row for word in words], int)
        order = at.argsort(kind="stable")
        for first in range(0, self.rows, size):
            rows = slice(first, min(first + size, self.rows))
            due = order[slice(*at.searchsorted([first, rows.stop], sorter=order))]
            prepared = {name: array[rows] for name, array in self.by_row.items()}
            prepared |= {name: array[due] for name, array in self.by_word.items()}
            known = [words[place] for place in due.tolist()]
            count = rows.stop - first
            yield Rows(first, count, self.mode, None, ticks[rows], known, prepared=prepared)


class Batch:
    """As many rows of each of several streams, and the [streams, rows, ...] arrays made so far."""

    def __init__(self, rows: Sequence[Rows]) -> None:
        self.rows, self.shape = rows, (len(rows), rows[0].count)
        group = np.array([[[own.mode == "group"]] for own in rows], np.float32)
        self.arrays: Arrays = {  # for later stages
            "mode.group": group.repeat(rows[0].count, axis=1),
            "valid": np.ones(self.shape, bool),
        }
        self.extras: Arrays = {}  # for the forecasts


class ModelFolder(NamedTuple):
    path: Path = Path()
    manifest: Manifest = Manifest()
    threads: int = 1

    def graph(self, file: str) -> Graph:
        renamed = self.manifest.renamed
        return Graph(self.path / renamed.get(file, file), self.threads, renamed)


class BaseStage:
    """Read-only once made, as streams share it."""

    Options: ClassVar[type[Settings]] = Settings  # its table in the manifest
    order: ClassVar[int]  # lower runs earlier
    needed_for: ClassVar[str]  # a model gets it if an input of its forecaster is named so
    files: ClassVar[tuple[str, ...]] = ()
    sees = needs_media = False

    def __init__(self, model: ModelFolder, options: Any = None) -> None:
        self.options = options

    @classmethod
    def files_for(cls, options: Any) -> tuple[str, ...]:
        """An export that does not write one of these gets the bundled one."""
        return cls.files

    def new_state(self) -> Any:
        """What one stream carries from step to step."""
        return {}

    def prepare(self, views: list[Transcript]) -> list[Transcript]:
        """See who said what, before each side is pooled. Views after the first join its batch."""
        return views

    def step(self, batch: Batch, states: Sequence[Any]) -> None:
        """Add to the batch's arrays, causally, and move each stream's state on."""
        raise NotImplementedError

    def peek(self, state: Any, words: Sequence[KnownWord], score: float | None) -> float | None:
        """The logit of `enter`, given what has come since the last row. It changes nothing."""
        return None


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
