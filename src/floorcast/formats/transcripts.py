"""RTTM (who spoke when) and CTM (timed words)."""

import csv
import math
import re
import unicodedata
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
DECIMAL = re.compile(r"\d*[.,]\d+|\*")  # `*` stands for the times of an alternation's marks
DECIMAL_COMMAS = re.compile(r"\s\d+,\d+\s+\d+,\d+\s")
CHANNEL = re.compile(r"(ch)?\d+|[a-z]", re.IGNORECASE)
NOBODY = ("<na>", "na", "unknown", "null")
NO_WORD = ("@", "<eps>", "<sil>", "<b>", "<s>", "</s>")  # recognisers' marks for silence


def parse_rttm(text: str, name: object) -> dict[str, list[Span]]:
    """Each recording's spans, in time order."""
    recordings: dict[str, list[Span]] = {}
    for where, fields in _records(text, name, least=8):
        kind = fields[0].upper()
        if kind == "SPEAKER" and not (len(fields) < 8 and not recordings and _is_title(fields)):
            if len(fields) < 8:
                raise FloorcastError(f"{where}: an RTTM line needs 8 fields, up to the speaker")
            fields = _with_whole_name(fields)
            speaker = " ".join(fields[7 : max(8, len(fields) - 2)]).removesuffix(" <NA>")
            span = Span(speaker, *_bounds_ms(fields[3], fields[4], where))
            recordings.setdefault(fields[1], []).append(span)
        elif not OTHER_RTTM_TYPES.fullmatch(kind) and (recordings or not _is_title(fields)):
            raise FloorcastError(f"{where}: an RTTM line starts with SPEAKER, not {fields[0]!r}")
    if not recordings and any(_records(text, name, least=8)):
        raise FloorcastError(f"{name}: not an RTTM file, as it has no SPEAKER line")
    for spans in recordings.values():
        spellings: dict[str, str] = {}
        for speaker in sorted({span.speaker for span in spans}):
            if (first := spellings.setdefault(speaker.casefold(), speaker)) != speaker:
                raise FloorcastError(
                    f"{name}: the speakers {first} and {speaker} differ only in letter case; "
                    "spell one person one way, and give two people two names"
                )
    return {key: sorted(spans, key=lambda span: span[1:]) for key, spans in recordings.items()}


def _with_whole_name(fields: list[str]) -> list[str]:
    """Spaces in the recording's name push the times along, and `<NA>` follows the times."""
    for at in range(5, len(fields) - 2):
        timed = not any(math.isnan(parse_number(field)) for field in fields[at - 2 : at])
        if timed and fields[at].upper() in ("<NA>", "NA"):
            return [fields[0], " ".join(fields[1 : at - 3]), *fields[at - 3 :]]
    return fields


def parse_ctm(text: str, name: object) -> dict[str, list[Word]]:
    """Each recording's words, in the order that they end.

    The speaker is the channel field or, where that is only a filler, the eighth.
    """
    lines: dict[str, list[tuple[Word, str]]] = {}
    skipping = False  # all alternatives but the first
    for where, fields in _with_whole_names(list(_records(text, name, least=5))):
        if not lines and _is_title(fields):
            continue
        if len(fields) < 5:
            raise FloorcastError(f"{where}: expected recording, channel, start, duration and word")
        own, token = lines.setdefault(fields[0], []), fields[4].lower()
        if token in ("<alt_begin>", "<alt>", "<alt_end>"):
            skipping = token == "<alt>"
        elif not skipping and token not in NO_WORD:
            word = Word(fields[1], fields[4], *_bounds_ms(fields[2], fields[3], where))
            own.append((word, " ".join(fields[7:]) or "<NA>"))
    if skipping:
        raise FloorcastError(f"{name}: an <ALT> has no <ALT_END>")
    if not lines and any(_records(text, name, least=5)):
        raise FloorcastError(f"{name}: not a CTM file, as no line has a start and a duration")
    return {key: sorted(_spoken(own), key=lambda word: word.end_ms) for key, own in lines.items()}


def _with_whole_names(records: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """Spaces in the recording's or the speaker's name push a CTM's times along."""
    heads = [fields[: _start_field(fields)] for _, fields in records]
    long = [head for head in heads if len(head) > 2]
    in_name = len({tuple(head[:-1]) for head in long}) == 1 and len(long) > len(heads) / 2
    in_name = in_name or all(CHANNEL.fullmatch(head[-1]) for head in long)
    cut = -1 if in_name else 1
    return [
        (where, [" ".join(head[:cut]), " ".join(head[cut:]), *fields[len(head) :]])
        if len(head) > 2
        else (where, fields)
        for (where, fields), head in zip(records, heads, strict=True)
    ]


def _start_field(fields: list[str]) -> int:
    """Where two decimals stand before a word."""
    for at in range(2, len(fields) - 2):
        if DECIMAL.fullmatch(fields[at]) and DECIMAL.fullmatch(fields[at + 1]):
            return at if at == 2 or not DECIMAL.fullmatch(fields[at + 2]) else 2
    return 2


def _spoken(lines: list[tuple[Word, str]]) -> list[Word]:
    """Each word with its speaker, who is spelt one way throughout."""
    channels = {word.speaker for word, _ in lines}
    named = {speaker for _, speaker in lines if speaker.lower() not in NOBODY}
    filler = len(channels) == 1 and (len(named) > 1 or (named and channels <= {"0", "1", "A"}))
    words = [word._replace(speaker=speaker) if filler else word for word, speaker in lines]
    spellings: dict[str, str] = {}
    for at, word in enumerate(words):
        if (first := spellings.setdefault(word.speaker.casefold(), word.speaker)) != word.speaker:
            words[at] = word._replace(speaker=first)
    return words


def read_rttm(path: Path, recording: str | None = None) -> list[Span]:
    return pick_recording(parse_rttm(read_text(path), path), recording, path)


def read_ctm(path: Path, recording: str | None = None) -> list[Word]:
    return pick_recording(parse_ctm(read_text(path), path), recording, path)


def find_recording(recordings: Iterable[str], *names: str | None) -> str | None:
    """The first of `names` that is there, as it is or else in any case and with any ending."""

    def loose(name: str) -> str:
        bare = re.sub(r"\.[a-z][a-z\d]{1,3}$", "", name.rpartition("/")[2].casefold())
        return unicodedata.normalize("NFC", bare).replace(" ", "_")

    known = list(recordings)
    for name in filter(None, names):
        alike = [name] if name in known else [key for key in known if loose(key) == loose(name)]
        if len(alike) == 1:
            return alike[0]
    return None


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
        if not separator or (separator == "," and DECIMAL_COMMAS.search(line)):
            fields = line.split()
        else:
            cells = next(csv.reader([line], delimiter=separator))
            fields = [cell.strip() or "<NA>" for cell in cells]
        yield f"{name}, line {number}", fields


def _is_title(fields: list[str]) -> bool:
    """A record has two numbers side by side; a title or a header does not."""
    if "<ALT_BEGIN>" in fields or _with_whole_name(fields) is not fields:
        return False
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
