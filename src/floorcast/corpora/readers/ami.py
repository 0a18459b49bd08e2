"""The AMI Meeting Corpus: its manual annotations, as a zip file or a folder.

AMI's word times swallow pauses, so activity comes from force-aligned spans. Each meeting gives a
group and a pair view for each person.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from pydantic import Field

from floorcast.corpora.archive import members
from floorcast.corpora.recording import MARKS, Corpus, Recording, speaker_views
from floorcast.corpora.splits import read_splits
from floorcast.errors import FloorcastError
from floorcast.formats.files import decode_text, reading
from floorcast.formats.transcripts import parse_rttm
from floorcast.settings import Settings
from floorcast.timeline.rows import ROW_MS, Span, Word

PUBLIC = True  # its recordings have the same names in every store


class _Marked(NamedTuple):
    word: Word
    mark: int  # the place in MARKS of the punctuation after it


class Options(Settings):
    aligned: Path | None = Field(
        None, description="Aligned RTTMs, zip or folder [default: aligned_rttm.zip beside SOURCE]."
    )
    splits: Path | None = Field(
        None, description="Table of `meeting` and `split` [default: splits.csv beside SOURCE]."
    )


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    aligned = options.aligned or _beside(source, "aligned_rttm.zip", "--aligned")
    splits = read_splits(options.splits or _beside(source, "splits.csv", "--splits"))
    inner = source / "ami_manual.zip"
    recordings = []
    with members(inner if inner.is_file() else source) as manual, members(aligned) as rttms:
        for meeting, split in sorted(splits.items()):
            name = f"{meeting}.rttm"
            if name not in rttms:
                raise FloorcastError(f"{aligned} has no {name}, though the splits name it")
            parsed = parse_rttm(decode_text(rttms[name](), where := f"{aligned}: {name}"), where)
            speech = [
                span._replace(speaker=span.speaker.removeprefix(f"{meeting}."))
                for span in parsed.get(meeting, [])
            ]
            if not speech:
                raise FloorcastError(f"{aligned}: {name} has no speech for {meeting}")
            speakers = sorted({span.speaker for span in speech})
            marked = []
            for speaker in speakers:
                spoken = _read_words(manual, f"{meeting}.{speaker}.words.xml", speaker, source)
                own = [span for span in speech if span.speaker == speaker]
                marked += _fit_to_spans(spoken, own)
            marked.sort(key=lambda each: each.word.end_ms)
            recordings.append(
                Recording(
                    meeting,
                    split,
                    rows=max(span.end_ms for span in speech) // ROW_MS,
                    views=speaker_views(speakers),
                    speech=speech,
                    words=[each.word for each in marked],
                    calibration=split == "select",
                    arrays={"marks": np.array([each.mark for each in marked], np.int8)},
                )
            )
    return Corpus("ami", recordings)


def _beside(source: Path, name: str, option: str) -> Path:
    with reading(source):
        source.stat()
    for path in (source / name, source.parent / name):
        if path.exists():
            return path
    raise FloorcastError(f"there is no {name} beside {source}; give {option}")


def _read_words(
    files: dict[str, Callable[[], bytes]], name: str, speaker: str, source: Path
) -> list[_Marked]:
    if name not in files:
        raise FloorcastError(f"{source} has no {name}; expected AMI's manual annotations")
    marked: list[_Marked] = []
    try:
        for word in ElementTree.fromstring(files[name]()).iter("w"):
            text, times = word.text or "", [word.get("starttime", ""), word.get("endtime", "")]
            if marked and text in MARKS[1:]:
                marked[-1] = marked[-1]._replace(mark=MARKS.index(text))
            elif not word.get("punc") and re.search(r"\w", text) and all(times):
                start_ms, end_ms = (round(float(time) * 1000) for time in times)
                marked.append(_Marked(Word(speaker, text, start_ms, end_ms), 0))
    except (ElementTree.ParseError, ValueError) as error:
        raise FloorcastError(f"{source}: {name} is damaged ({error})") from None
    return marked


def _fit_to_spans(words: list[_Marked], spans: list[Span]) -> list[_Marked]:
    """Put each word inside the span that it overlaps most, and drop it if there is none.

    A span's last word ends with the span. Otherwise its arrival would tell what comes next.
    """
    if not words:
        return []
    word_start, word_end = np.array([word[2:] for word, _ in words], np.int32).T[:, :, None]
    span_start, span_end = np.array([span[1:] for span in spans], np.int32).T
    overlap = np.minimum(word_end, span_end) - np.maximum(word_start, span_start)
    owners = np.where(overlap.max(axis=1) > 0, overlap.argmax(axis=1), -1).tolist()
    last_word = {owner: index for index, owner in enumerate(owners)}
    fitted = []
    for index, ((word, mark), owner) in enumerate(zip(words, owners, strict=True)):
        if owner >= 0:
            span = spans[owner]
            end_ms = span.end_ms if last_word[owner] == index else min(word.end_ms, span.end_ms)
            start_ms = max(word.start_ms, span.start_ms)
            fitted.append(_Marked(word._replace(start_ms=start_ms, end_ms=end_ms), mark))
    return fitted
