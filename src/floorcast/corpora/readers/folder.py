"""Your own recordings: NAME.rttm, with NAME.ctm and NAME's sound or video where you have them."""

from pathlib import Path

from pydantic import Field

from floorcast.corpora.recording import Clip, Corpus, Recording, Split, View, speaker_views
from floorcast.corpora.splits import read_splits
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.formats.media import probe, read_sound
from floorcast.formats.transcripts import listing, parse_ctm, parse_rttm
from floorcast.frontend.activity import choose_wearer, default_mode, name_speakers
from floorcast.settings import Settings, digest
from floorcast.timeline.rows import ROW_MS, Span, Word

MEDIA_ENDINGS = (
    *(".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v"),
    *(".wav", ".flac", ".mp3", ".m4a", ".opus", ".ogg", ".aac", ".aiff", ".aif", ".wma", ".sph"),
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
    if not source.is_dir():
        raise FloorcastError(f"{source} is not a folder")
    files = {
        (path.with_suffix(""), path.suffix.lower()): path
        for path in sorted(source.rglob("*"))
        if path.is_file() and not path.name.startswith(".")
    }
    found: dict[str, tuple[Path, list[Span], list[Word]]] = {}
    for (stem, ending), path in files.items():
        if ending != ".rttm":
            continue
        speech = parse_rttm(read_text(path), path)
        if not speech:
            raise FloorcastError(f"{path}: the file has no speech")
        ctm = files.get((stem, ".ctm"))
        words = parse_ctm(read_text(ctm), ctm) if ctm else {}
        if len(speech) == 1 and len(words) <= 1:  # the file's name counts, not the one inside
            speech = {stem.name: next(iter(speech.values()))}
            words = {stem.name: next(iter(words.values()), [])}
        for name, spans in speech.items():
            if name in found:
                raise FloorcastError(f"{path}: a recording named {name} is in {found[name][0]} too")
            speakers = {span.speaker for span in spans}
            found[name] = path, spans, name_speakers(words.get(name, []), speakers, ctm)
    if not found:
        raise FloorcastError(f"{source} has no RTTM files")
    splits = _splits(source, options, list(found), existing)
    recordings = []
    for name, (path, spans, spoken) in found.items():
        media = [files[key] for end in MEDIA_ENDINGS if (key := (path.parent / name, end)) in files]
        clips = [_clip(media)] if media else []
        rows = clips[0].rows if clips else max(s.end_ms for s in spans) // ROW_MS
        if not rows:
            raise FloorcastError(f"{path}: {name} is shorter than one row")
        views = _views({span.speaker for span in spans}, options.wearer, path)
        split = splits[name]
        recordings.append(
            Recording(
                name, split, rows, views, spans, spoken, clips=clips, calibration=split == "select"
            )
        )
    return Corpus("folder", recordings)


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
