"""A file to forecast, with who its wearer is and what words were said."""

from dataclasses import dataclass
from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.formats.media import MediaInfo, probe, same_on_every_channel
from floorcast.formats.transcripts import find_recording, parse_ctm, parse_rttm, pick_recording
from floorcast.frontend.activity import Wearer, check_mode, choose_wearer, default_mode
from floorcast.frontend.pairing import assign_speakers, check_others, check_words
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
    media, spans, names = None, None, [recording or path.stem]
    if path.suffix.lower() in (".rttm", ".txt"):
        recordings = parse_rttm(read_text(path), path)
        spans = pick_recording(recordings, recording, path)
        names = [recording] if recording else [*recordings, path.stem]
        if rows is None and not spans:
            raise FloorcastError(f"{path}: the file has no speech, so give --duration")
        end_ms = max((span.end_ms for span in spans), default=0)
        rows = end_ms // ROW_MS if rows is None else rows
        end_s: float | None = max(end_ms / 1000, duration or 0) if spans else None
        parties = {span.speaker for span in spans}
    else:
        media = probe(path)
        if not media.rate:
            raise FloorcastError(f"{path}: the file has no sound")
        end_s = media.duration_s
        parties = {f"ch{channel}" for channel in range(media.channels)}
        if len(parties) > 1 and not first_person and same_on_every_channel(path):
            if wearer is not None and choose_wearer(wearer, parties, path):
                raise FloorcastError(
                    f"{path}: its channels are the same, so none is the wearer's alone; leave out "
                    "--wearer to read it as mono"
                )
            parties = {"ch0"}
    if first_person and wearer is not None:
        raise FloorcastError("this model finds the wearer itself, and takes no --wearer")
    tracks = (
        f" ({media.tracks} sound tracks, one channel each)" if media and media.tracks > 1 else ""
    )
    chosen = set() if first_person else choose_wearer(wearer, parties, f"{path}{tracks}")
    if media or len(parties) > 1:  # in an RTTM's excerpt, others may not have spoken yet
        check_others(chosen, parties, path)
    spoken: list[Word] = []
    if words:
        found = parse_ctm(read_text(words), words)
        named = find_recording(found, *names)
        spoken = pick_recording(found, named or (recording if len(found) > 1 else None), words)
        # With no wearer every word is others', whoever said it.
        spoken = assign_speakers(spoken, parties, words, strict=bool(chosen))
        check_words(spoken, words, path, end_s, spans, None if named else next(iter(found), None))
    shown = max(len(parties), len({word.speaker for word in spoken}))
    return Conversation(
        path, chosen, check_mode(mode or default_mode(shown)), spoken, rows, media, spans
    )
