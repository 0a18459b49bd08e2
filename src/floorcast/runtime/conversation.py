"""A file to forecast, with who its wearer is and what words were said."""

from dataclasses import dataclass
from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.formats.media import MediaInfo, probe
from floorcast.formats.transcripts import parse_ctm, pick_recording, read_rttm
from floorcast.frontend.activity import (
    Wearer,
    check_mode,
    choose_wearer,
    default_mode,
    name_speakers,
)
from floorcast.limits import check_duration
from floorcast.timeline.rows import ROW_MS, Span, Word


@dataclass(frozen=True)
class Conversation:
    path: Path
    wearer: set[str]  # speakers, or channels as `ch0`
    mode: str
    words: list[Word]
    rows: int | None  # None: as many as the sound has
    media: MediaInfo | None = None
    spans: list[Span] | None = None
    camera: tuple[int, int] | None = None  # see `Picture.as_from`


def open_conversation(
    path: Path,
    wearer: Wearer,
    words: Path | None,
    mode: str | None,
    duration: float | None,
    recording: str | None,
    first_person: bool,
) -> Conversation:
    rows = None
    if duration is not None:
        if not duration > 0:
            raise FloorcastError(f"the duration must be above 0 s, not {duration}")
        check_duration(duration, "duration")
        rows = round(duration * 1000) // ROW_MS
    media, spans = None, None
    if path.suffix.lower() in (".rttm", ".txt"):
        spans = read_rttm(path, recording)
        if rows is None and not spans:
            raise FloorcastError(f"{path}: the file has no speech, so give --duration")
        rows = max(span.end_ms for span in spans) // ROW_MS if rows is None else rows
        parties = {span.speaker for span in spans}
    else:
        media = probe(path)
        if not media.rate:
            raise FloorcastError(f"{path}: the file has no sound")
        parties = {f"ch{channel}" for channel in range(media.channels)}
    if first_person and wearer is not None:
        raise FloorcastError("this model finds the wearer itself, and takes no --wearer")
    chosen = set() if first_person else choose_wearer(wearer, parties, path)
    spoken: list[Word] = []
    if words:
        found = parse_ctm(read_text(words), words)
        named = recording or (path.stem if path.stem in found else None)
        spoken = pick_recording(found, named if len(found) > 1 else None, words)
        # With no wearer every word is others', whoever said it.
        spoken = name_speakers(spoken, parties, words, strict=bool(chosen))
    shown = max(len(parties), len({word.speaker for word in spoken}))
    return Conversation(
        path, chosen, check_mode(mode or default_mode(shown)), spoken, rows, media, spans
    )
