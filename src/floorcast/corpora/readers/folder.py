"""Your own recordings: NAME.rttm and NAME.ctm, or NAME.TextGrid, with any sound or video."""

import unicodedata
from pathlib import Path

from pydantic import Field

from floorcast.corpora.archive import unpacked
from floorcast.corpora.recording import Clip, Corpus, Recording, Split, View, speaker_views
from floorcast.corpora.splits import read_splits
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text, visible_files
from floorcast.formats.media import probe, read_sound
from floorcast.formats.textgrids import read_textgrid
from floorcast.formats.transcripts import find_recording, listing, parse_ctm, parse_rttm
from floorcast.frontend.activity import choose_wearer, default_mode
from floorcast.frontend.pairing import assign_speakers, check_words
from floorcast.settings import Settings, digest
from floorcast.timeline.rows import ROW_MS, ROW_S, Span, Word

MEDIA_ENDINGS = (
    *(".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v", ".wmv", ".mpg", ".mpeg", ".mts", ".3gp"),
    *(".wav", ".flac", ".mp3", ".m4a", ".opus", ".ogg", ".aac", ".aiff", ".aif", ".wma", ".sph"),
    *(".w64", ".rf64", ".caf", ".au", ".aifc", ".mka", ".oga", ".amr", ".wv"),
)


class Options(Settings):
    wearer: str | None = Field(
        None, description="The wearer's speaker names [default: each speaker in turn]."
    )
    splits: Path | None = Field(
        None,
        description="Table of `recording` and `split` [default: SOURCE/splits.csv if it exists; "
        "else a fifth of new recordings go to select and the rest to train].",
    )


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    with unpacked(source) as folder:
        if folder != source and any(
            p.suffix.lower() in MEDIA_ENDINGS for p in visible_files(folder)
        ):
            raise FloorcastError(
                f"{source} holds sound or video, which a store reads in place: unzip it"
            )
        return _read(folder, options, existing)


def _read(source: Path, options: Options, existing: Corpus | None) -> Corpus:
    files = visible_files(source)
    alike: dict[str, list[Path]] = {}
    for path in files:
        alike.setdefault(_any_spelling(path), []).append(path)

    def beside(rttm: Path, name: str, endings: tuple[str, ...]) -> list[Path]:
        """Another spelling of the name serves, unless it has an RTTM of its own."""
        near = alike.get(_any_spelling(rttm.parent / f"{name}.rttm"), [])
        taken = {path.stem for path in near if path.suffix.lower() == ".rttm"} - {name}
        own = [path for path in near if path.stem not in taken]
        return [path for end in endings for path in own if path.suffix.lower() == end]

    def measure(path: Path, name: str, spans: list[Span]) -> tuple[list[Clip], int]:
        media = beside(path, name, MEDIA_ENDINGS)
        clips = [_clip(media)] if media else []
        rows = clips[0].rows if clips else max(span.end_ms for span in spans) // ROW_MS
        if not rows:
            raise FloorcastError(f"{path}: {name} is shorter than one row")
        if media and spans[0].start_ms >= (rows + 1) * ROW_MS:
            raise FloorcastError(f"{path}: all of {name}'s speech is past the end of {media[0]}")
        return clips, rows

    found: dict[str, tuple[Path, list[Span], list[Word], list[Clip], int]] = {}
    for path in (path for path in files if path.suffix.lower() == ".rttm"):
        speech = parse_rttm(read_text(path), path)
        if not speech:
            raise FloorcastError(f"{path}: the file has no speech")
        ctm = next(iter(beside(path, path.stem, (".ctm",))), None)
        words = parse_ctm(read_text(ctm), ctm) if ctm else {}
        single = len(speech) == 1 and len(words) <= 1  # the file's name counts, not the one inside
        if words and not single and not any(find_recording(words, name) for name in speech):
            raise FloorcastError(f"{ctm} is of {listing(words)}, and {path} of {listing(speech)}")
        for inner, spans in speech.items():
            name = path.stem if single else inner
            if name in found:
                raise FloorcastError(f"{path}: a recording named {name} is in {found[name][0]} too")
            clips, rows = measure(path, name, spans)
            named = find_recording(words, inner, name)
            other = next(iter(words), None) if single and not named else None
            speakers = {span.speaker for span in spans}
            spoken = assign_speakers(words.get(named or other or "", []), speakers, ctm)
            check_words(spoken, ctm, path, (rows + 1) * ROW_S, spans, other)
            found[name] = path, spans, spoken, clips, rows
    for name, (path, spans, spoken) in _textgrids(files).items():
        if name not in found:  # an RTTM of the same name comes first
            found[name] = path, spans, spoken, *measure(path, name, spans)
    if not found:
        raise FloorcastError(f"{source} has no RTTM or TextGrid files")
    splits = _splits(source, options, list(found), existing)
    recordings = []
    for name, (path, spans, spoken, clips, rows) in found.items():
        views = _views({span.speaker for span in spans}, options.wearer, path)
        split = splits[name]
        recordings.append(
            Recording(
                name, split, rows, views, spans, spoken, clips=clips, calibration=split == "select"
            )
        )
    return Corpus("folder", recordings)


def _textgrids(files: list[Path]) -> dict[str, tuple[Path, list[Span], list[Word]]]:
    timed = {_any_spelling(path) for path in files if path.suffix.lower() == ".rttm"}
    joined: dict[str, tuple[Path, list[Span], list[Word]]] = {}
    for path in files:
        if path.suffix.lower() == ".textgrid" and _any_spelling(path) not in timed:
            name, spans, words = read_textgrid(path)
            first, all_spans, all_words = joined.setdefault(name, (path, [], []))
            if {span.speaker for span in spans} & {span.speaker for span in all_spans}:
                raise FloorcastError(f"{path}: a recording named {name} is in {first} too")
            all_spans[:] = sorted(all_spans + spans, key=lambda span: span[1:])
            all_words[:] = sorted(all_words + words, key=lambda word: word.end_ms)
    return joined


def _any_spelling(path: Path) -> str:
    return str(path.parent / unicodedata.normalize("NFC", path.stem).casefold())


def _views(speakers: set[str], wearer: str | None, path: Path) -> list[View]:
    if wearer is None:
        return speaker_views(speakers)
    chosen = choose_wearer(wearer, speakers, path)
    return [View("wearer", default_mode(len(speakers)), tuple(sorted(chosen)))]


def _clip(media: list[Path]) -> Clip:
    infos = {path.resolve(): probe(path) for path in media}
    video = next((str(path) for path, info in infos.items() if info.width), None)
    for path, info in reversed(infos.items()):
        if info.rate:  # headers of compressed sound misstate its length
            rows = sum(block.shape[1] for block in read_sound(path)) * 5 // info.rate
            return Clip(0, rows, str(path), video, str(path) if info.channels > 2 else None)
    duration_s = next(iter(infos.values())).duration_s or 0
    return Clip(0, round(duration_s * 1000) // ROW_MS, None, video)


def _splits(
    source: Path, options: Options, names: list[str], existing: Corpus | None
) -> dict[str, Split]:
    table = options.splits or source / "splits.csv"
    if options.splits or table.exists():
        splits = read_splits(table)
        if missing := set(names) - set(splits):
            raise FloorcastError(f"{table} gives no split for {listing(missing)}")
        return splits
    splits = {known.name: known.split for known in existing.recordings} if existing else {}
    for name in sorted(set(names) - set(splits), key=digest):
        splits[name] = "select" if len(splits) % 5 == 1 else "train"
    return splits
