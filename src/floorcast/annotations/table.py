"""The table of opportunity annotations. A row is never changed: a later revision is added."""

import dataclasses
import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.annotations.appending import with_rows
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic
from floorcast.formats.tables import Table, parse_number, read_table, write_table
from floorcast.formats.transcripts import listing
from floorcast.settings import digest
from floorcast.store.store import Store
from floorcast.timeline.rows import ROW_MS, first_row_at
from floorcast.timeline.windows import KINDS

REQUIRED = ("recording", "time_s", "kind", "label", "source", "author")
COLUMNS = ("recording", "wearer", *REQUIRED[1:], "prompt", "review", "revision", "note")
YES, NO, UNSURE, UNPARSED = LABELS = ("yes", "no", "unsure", "unparsed")
PERSON, MODEL = SOURCES = ("person", "model")
REVIEWS = ("unreviewed", "confirmed", "corrected", "disputed")


class Moment(NamedTuple):
    """What is labelled."""

    recording: str
    wearer: tuple[str, ...]  # sorted; empty for whoever the wearer is
    kind: str
    time_ms: int

    def concerns(self, recording: str, wearer: Iterable[str]) -> bool:
        return self.recording == recording and self.wearer in ((), tuple(sorted(wearer)))


@dataclass(frozen=True)
class Annotation:
    moment: Moment
    label: str
    source: str
    author: str  # a person, a corpus or a model
    prompt: str = ""
    review: str = REVIEWS[0]
    revision: int = 1
    note: str = ""

    @property
    def claim(self) -> tuple[Moment, str, str, str, str]:
        """Who says what."""
        return self.moment, self.label, self.source, self.author, self.prompt

    def cells(self) -> dict[str, object]:
        recording, wearer, kind, time_ms = self.moment
        place = recording, ",".join(wearer), time_ms / 1000, kind.upper()
        return dict(zip(COLUMNS, (*place, *list(vars(self).values())[1:]), strict=True))


class Annotations:
    """A table's present state: the latest revision for each moment."""

    def __init__(self, path: Path) -> None:
        self.path, self.table = path, read_table(path, REQUIRED)
        self.history = annotations = _parse(self.table)
        first_row: dict[tuple[Moment, int], int] = {}
        for row, annotation in enumerate(annotations):
            earlier = first_row.setdefault((annotation.moment, annotation.revision), row)
            if annotations[earlier].label != annotation.label:
                cause = f"its label conflicts with line {self.table.lines[earlier]}"
                raise self.table.error(row, f"{cause}; give the newer one a higher revision")
        self._rows = {moment: row for (moment, _), row in sorted(first_row.items())}
        self.current = {moment: annotations[row] for moment, row in self._rows.items()}
        for moment, annotation in self.current.items():
            general = self.current.get(moment._replace(wearer=()), annotation)
            if general.label != annotation.label:
                first, second = sorted(self._rows[row.moment] for row in (general, annotation))
                cause = f"its label conflicts with line {self.table.lines[first]}"
                raise self.table.error(second, f"{cause}; a row with no wearer is for every wearer")

    @property
    def version(self) -> str:
        """The same however the file is saved, and another after any change of a label."""
        claims = [annotation.claim for annotation in self.current.values()]
        return digest(unicodedata.normalize("NFKC", json.dumps(claims, ensure_ascii=False)))

    def error(self, moment: Moment, cause: str) -> FloorcastError:
        return self.table.error(self._rows[moment], cause)

    def check_time(self, moment: Moment, rows: int) -> None:
        if moment.time_ms >= (rows + 1) * ROW_MS:
            end = f"{moment.recording}, which ends at {rows * ROW_MS / 1000:g} s"
            raise self.error(moment, f"{moment.time_ms / 1000:g} s is outside {end}")

    def check(self, store: Store) -> None:
        """Name the first row that does not belong to this store."""
        for moment in sorted(self.current, key=self._rows.__getitem__):
            if moment.recording not in store.entries:
                raise self.error(moment, f"the store has no recording {moment.recording}")
            entry = store.entries[moment.recording]
            self.check_time(moment, entry.rows)
            if not (store.sealed and entry.split == "test"):
                views = store.recording(moment.recording).views
                if not any(moment.concerns(moment.recording, view.wearer) for view in views):
                    choices = listing(f"'{','.join(view.wearer)}'" for view in views)
                    raise self.error(moment, f"the wearer is not one of {choices}")

    def marked_rows(self, views: Sequence[tuple[str, Sequence[str], int]]) -> dict[str, np.ndarray]:
        """By kind, the pooled rows labelled yes. A view is its recording, wearer and rows."""
        marks: dict[str, list[Moment]] = {}
        for moment, annotation in self.current.items():
            if annotation.label == YES:
                marks.setdefault(moment.recording, []).append(moment)
        found: dict[str, list[int]] = {kind: [] for kind in KINDS}
        first = 0
        for recording, wearer, rows in views:
            for moment in marks.get(recording, []):
                if moment.concerns(recording, wearer):
                    found[moment.kind].append(first + min(first_row_at(moment.time_ms), rows - 1))
            first += rows
        labelled = {moment.kind for moment in self.current}
        return {kind: np.array(rows, int) for kind, rows in found.items() if kind in labelled}


def add_annotations(path: Path, annotations: Iterable[Annotation]) -> int:
    """Add each as its moment's next revision, unless the table has held it before.

    So importing again never undoes a correction. Returns how many were added.
    """
    old = Annotations(path) if path.exists() else None
    history = old.history if old else []
    held = {(row.claim, row.review, bool(row.note)) for row in history}
    revisions = dict(sorted((row.moment, row.revision) for row in history))
    added = []
    for annotation in annotations:
        if (key := (annotation.claim, annotation.review, bool(annotation.note))) not in held:
            held.add(key)
            revision = revisions[annotation.moment] = revisions.get(annotation.moment, 0) + 1
            added.append(dataclasses.replace(annotation, revision=revision))
    if added and old:
        _append(old, added)
    elif added:
        write_table(path, COLUMNS, (list(row.cells().values()) for row in added))
    return len(added)


def _append(old: Annotations, added: list[Annotation]) -> None:
    """The table is replaced only by one that reads back whole."""
    decimal = "," if any("," in cell for cell in old.table.text("time_s")) else "."
    with atomic(old.path) as draft:
        draft.write_bytes(with_rows(old.path, REQUIRED, [row.cells() for row in added], decimal))
        try:
            rows = len(Annotations(draft).history)
        except FloorcastError as error:
            cause = str(error).removeprefix(str(draft))
            raise FloorcastError(f"{old.path} is unchanged; with the new rows{cause}") from None
        if rows != len(old.history) + len(added):
            raise old.table.error(-1, "no row can follow this one; close its quotation mark")


def _parse(table: Table) -> list[Annotation]:
    times_s, text = table.numbers("time_s"), {name: table.text(name) for name in COLUMNS}

    def choice(row: int, column: str, choices: Sequence[str], default: str = "") -> str:
        value = text[column][row].lower() or default
        if value not in choices:
            known = ", ".join(choices)
            raise table.error(row, f"the {column} is {text[column][row]!r}, not one of {known}")
        return value

    annotations = []
    for row, time_s in enumerate(times_s.tolist()):
        for column in ("recording", "author"):
            if not text[column][row]:
                raise table.error(row, f"the {column} is empty")
        if not 0 <= time_s < 1e9:
            raise table.error(row, f"{time_s:g} s is outside the recording")
        revision = parse_number(text["revision"][row] or "1")
        if not (revision.is_integer() and revision >= 1):
            raise table.error(row, f"the revision is {text['revision'][row]!r}, not 1, 2, 3...")
        wearer = tuple(sorted({name.strip() for name in text["wearer"][row].split(",")} - {""}))
        kind = choice(row, "kind", KINDS)
        annotations.append(
            Annotation(
                Moment(text["recording"][row], wearer, kind, round(time_s * 1000)),
                choice(row, "label", LABELS),
                choice(row, "source", SOURCES),
                text["author"][row],
                text["prompt"][row],
                choice(row, "review", REVIEWS, REVIEWS[0]),
                int(revision),
                text["note"][row],
            )
        )
    return annotations
