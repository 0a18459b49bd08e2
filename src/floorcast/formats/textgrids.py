"""Praat TextGrids: an interval tier for each speaker."""

import re
from pathlib import Path

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.limits import check_duration
from floorcast.timeline.rows import Span, Word

ALIGNER_TIER = re.compile(r"(?:(.+?)\s*-\s*)?(word|phone)s?", re.IGNORECASE)
SIDE = re.compile(r"(.+)[-_ .]([^\W\d_]+)")
MARKS = re.compile(r"<[^>]*>|\[[^]]*\]|\{[^}]*\}")
SILENCES = {"", "sil", "sp", "silence", "silent", "#"}
JOINED_GAP_MS = 100


def read_textgrid(path: Path) -> tuple[str, list[Span], list[Word]]:
    """The recording's name, its speech and its words.

    A file NAME_SIDE whose one tier is called SIDE or `Speaker` is one side of NAME. The words
    of a longer interval have no times of their own, so each is known when the interval ends.
    """
    try:
        tiers = parseTextgridStr("\n".join(read_text(path).splitlines()) + "\n")["tiers"]
    except (PraatioException, ValueError, IndexError, KeyError, TypeError):
        raise FloorcastError(f"{path}: not a whole Praat TextGrid in text form") from None
    spans: list[Span] = []
    words: list[Word] = []
    for tier in tiers:
        aligned = ALIGNER_TIER.fullmatch(tier["name"].strip())
        if tier["class"] != "IntervalTier" or (aligned and aligned[2].lower() == "phone"):
            continue
        speaker = (aligned[1] or path.stem) if aligned else tier["name"].strip()
        for start_s, end_s, label in tier["entries"]:
            if label.strip().lower() in SILENCES:
                continue
            if not 0 <= float(start_s) <= float(end_s):
                raise FloorcastError(f"{path}: {speaker} has an interval {start_s} to {end_s}")
            check_duration(float(end_s), str(path))
            start, end = round(float(start_s) * 1000), round(float(end_s) * 1000)
            words += [Word(speaker, text, start, end) for text in MARKS.sub(" ", label).split()]
            if spans and spans[-1].speaker == speaker and start - spans[-1].end_ms < JOINED_GAP_MS:
                start = spans.pop().start_ms
            spans.append(Span(speaker, start, end))
    if not spans:
        raise FloorcastError(f"{path}: the file has no speech")
    side, speakers = SIDE.fullmatch(path.stem), {span.speaker.casefold() for span in spans}
    if not side or len(speakers) > 1 or speakers.pop() not in ("speaker", side[2].casefold()):
        return path.stem, spans, words
    return (
        side[1],
        [span._replace(speaker=side[2]) for span in spans],
        [word._replace(speaker=side[2]) for word in words],
    )
