"""The AMI Meeting Corpus: its manual annotations, as a zip file or a folder.

AMI's word times swallow pauses, so activity comes from force-aligned spans. Each meeting gives a
group and a pair view for each person.
"""

import re
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from pydantic import Field

from floorcast.corpora.archive import members
from floorcast.corpora.recording import Corpus, Recording, speaker_views
from floorcast.corpora.splits import read_splits
from floorcast.errors import FloorcastError
from floorcast.formats.transcripts import parse_rttm
from floorcast.settings import Settings
from floorcast.timeline.rows import ROW_MS, Span, Word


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
            parsed = parse_rttm(rttms[name]().decode("utf-8-sig"), f"{aligned}: {name}")
            speech = [
                span._replace(speaker=span.speaker.removeprefix(f"{meeting}."))
                for span in parsed.get(meeting, [])
            ]
            if not speech:
                raise FloorcastError(f"{aligned}: {name} has no speech for {meeting}")
            speakers = sorted({span.speaker for span in speech})
            words = []
            for speaker in speakers:
                spoken = _read_words(manual, f"{meeting}.{speaker}.words.xml", speaker, source)
                words += _fit_to_spans(spoken, [span for span in speech if span.speaker == speaker])
            recordings.append(
                Recording(
                    meeting,
                    split,
                    rows=max(span.end_ms for span in speech) // ROW_MS,
                    views=speaker_views(speakers),
                    speech=speech,
                    words=sorted(words, key=lambda word: word.end_ms),
                    calibration=split == "select",
                )
            )
    return Corpus("ami", recordings)


def _beside(source: Path, name: str, option: str) -> Path:
    source.stat()
    for path in (source / name, source.parent / name):
        if path.exists():
            return path
    raise FloorcastError(f"there is no {name} beside {source}; give {option}")


def _read_words(
    files: dict[str, Callable[[], bytes]], name: str, speaker: str, source: Path
) -> list[Word]:
    if name not in files:
        raise FloorcastError(f"{source} has no {name}; expected AMI's manual annotations")
    try:
        return [
            Word(speaker, word.text, *(round(float(time) * 1000) for time in times))  # type: ignore[call-arg]
            for word in ElementTree.fromstring(files[name]()).iter("w")
            if word.text and not word.get("punc") and re.search(r"\w", word.text)
            if all(times := [word.get("starttime", ""), word.get("endtime", "")])
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise FloorcastError(f"{source}: {name} is damaged ({error})") from None


def _fit_to_spans(words: list[Word], spans: list[Span]) -> list[Word]:
    """Put each word inside the span that it overlaps most, and drop it if there is none.

    A span's last word ends with the span. Otherwise its arrival would tell what comes next.
    """
    if not words:
        return []
    word_start, word_end = np.array([word[2:] for word in words], np.int32).T[:, :, None]
    span_start, span_end = np.array([span[1:] for span in spans], np.int32).T
    overlap = np.minimum(word_end, span_end) - np.maximum(word_start, span_start)
    owners = np.where(overlap.max(axis=1) > 0, overlap.argmax(axis=1), -1).tolist()
    last_word = {owner: index for index, owner in enumerate(owners)}
    fitted = []
    for index, (word, owner) in enumerate(zip(words, owners, strict=True)):
        if owner >= 0:
            span = spans[owner]
            end_ms = span.end_ms if last_word[owner] == index else min(word.end_ms, span.end_ms)
            fitted.append(Word(word.speaker, word.text, max(word.start_ms, span.start_ms), end_ms))
    return fitted
