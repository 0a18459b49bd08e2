"""RTTM (who spoke when) and CTM (timed words)."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text, write_text
from floorcast.formats.tables import parse_number
from floorcast.limits import check_duration
from floorcast.timeline.rows import Span, Word

T = TypeVar("T")

OTHER_RTTM_TYPES = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)


def parse_rttm(text: str, name: object) -> dict[str, list[Span]]:
    """Each recording's spans, in time order."""
    recordings: dict[str, list[Span]] = {}
    for where, fields in _records(text, name, least=8):
        kind = fields[0].upper()
        if kind == "SPEAKER" and not (len(fields) < 8 and not recordings and _is_title(fields)):
            if len(fields) < 8:
                raise FloorcastError(f"{where}: an RTTM line needs 8 fields, up to the speaker")
            speaker = " ".join(fields[7 : max(8, len(fields) - 2)]).removesuffix(" <NA>")
            span = Span(speaker, *_bounds_ms(fields[3], fields[4], where))
            recordings.setdefault(fields[1], []).append(span)
        elif not OTHER_RTTM_TYPES.fullmatch(kind) and (recordings or not _is_title(fields)):
            raise FloorcastError(f"{where}: an RTTM line starts with SPEAKER, not {fields[0]!r}")
    if not recordings and any(_records(text, name, least=8)):
        raise FloorcastError(f"{name}: not an RTTM file, as it has no SPEAKER line")
    return {key: sorted(spans, key=lambda span: span[1:]) for key, spans in recordings.items()}


def parse_ctm(text: str, name: object) -> dict[str, list[Word]]:
    """Each recording's words, in the order that they end. The channel field is the speaker."""
    recordings: dict[str, list[Word]] = {}
    for where, fields in _records(text, name, least=5):
        if not recordings and _is_title(fields):
            continue
        if len(fields) < 5:
            raise FloorcastError(f"{where}: expected recording, channel, start, duration and word")
        word = Word(fields[1], fields[4], *_bounds_ms(fields[2], fields[3], where))
        recordings.setdefault(fields[0], []).append(word)
    if not recordings and any(_records(text, name, least=5)):
        raise FloorcastError(f"{name}: not a CTM file, as no line has a start and a duration")
    return {key: sorted(words, key=lambda word: word.end_ms) for key, words in recordings.items()}


def read_rttm(path: Path, recording: str | None = None) -> list[Span]:
    return pick_recording(parse_rttm(read_text(path), path), recording, path)


def read_ctm(path: Path, recording: str | None = None) -> list[Word]:
    return pick_recording(parse_ctm(read_text(path), path), recording, path)


def pick_recording(recordings: dict[str, list[T]], name: str | None, path: Path) -> list[T]:
    if not recordings or (name is None and len(recordings) == 1):
        return next(iter(recordings.values()), [])
    if name not in recordings:
        cause = "holds several recordings" if name is None else f"has no recording {name}"
        raise FloorcastError(f"{path} {cause}; give --recording with one of {listing(recordings)}")
    return recordings[name]


def listing(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:12]) + (", ..." if len(ordered) > 12 else "")


def write_rttm(path: Path, recording: str, spans: Iterable[Span]) -> None:
    lines = (
        f"SPEAKER {recording} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
        f"<NA> <NA> {speaker} <NA> <NA>\n"
        for speaker, start, end in spans
    )
    write_text(path, "".join(lines))


def _records(text: str, name: object, least: int) -> Iterator[tuple[str, list[str]]]:
    """Each line's place and fields. A spreadsheet's separators serve as well as spaces."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip(" \t,;") or line.lstrip().startswith((";;", "#")):
            continue
        separator = next((mark for mark in "\t;," if line.count(mark) >= least - 1), None)
        cells = next(csv.reader([line], delimiter=separator)) if separator else line.split()
        yield f"{name}, line {number}", [cell.strip() or "<NA>" for cell in cells]


def _is_title(fields: list[str]) -> bool:
    """A record has two numbers side by side; a title or a header does not."""
    numeric = [not math.isnan(parse_number(field)) for field in fields[2:5]]
    return sum(numeric) < 2 and not any("." in field for field in fields[2:5] if field[0].isdigit())


def _bounds_ms(start_text: str, duration_text: str, where: str) -> tuple[int, int]:
    start, duration = parse_number(start_text), parse_number(duration_text)
    for name, text, value in [("start", start_text, start), ("duration", duration_text, duration)]:
        if not value >= 0:
            cause = "is negative" if value < 0 else "is not a number"
            raise FloorcastError(f"{where}: the {name} {text} {cause}")
    check_duration(start + duration, where)
    return round(start * 1000), round((start + duration) * 1000)
