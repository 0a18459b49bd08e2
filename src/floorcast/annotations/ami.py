"""Opportunity labels from AMI's dialogue acts, which people annotated.

ENTRY is yes where the speaker who stopped had finished a question that was not put to others only.
YIELD is yes where the overlapping speech has content, and no where it is a backchannel.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from floorcast.annotations.opportunities import OVERLAP_MS, moments, spans_in_question
from floorcast.annotations.table import NO, PERSON, UNSURE, YES, Annotation, Moment
from floorcast.corpora.archive import members
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.timeline.rows import Span

AUTHOR, RULE = "AMI Meeting Corpus", "dialogue-acts-v1"
NITE = "{http://nite.sourceforge.net/}"
BACKCHANNEL = "bck"
QUESTIONS = {"el.inf", "el.sug", "el.ass", "el.und"}
CONTENT = {"inf", "sug", "ass", "off", *QUESTIONS}

Files = Mapping[str, Callable[[], bytes]]


class Act(NamedTuple):
    start_ms: int
    end_ms: int
    last_word_ms: int  # when it starts; AMI's word ends swallow the pause that follows
    type: str
    addressees: frozenset[str]  # empty in the meetings that have none


def ami_annotations(
    source: Path, recordings: Iterable[Recording], mode: str | None
) -> Iterator[Annotation]:
    """Meetings without dialogue acts give none."""
    inner = source / "ami_manual.zip"
    with members(inner if inner.is_file() else source) as files:
        if "da-types.xml" not in files:
            raise FloorcastError(f"{source} has no da-types.xml; expected AMI's manual annotations")
        types = {e.get(f"{NITE}id"): e.get("name", "") for e in _xml(files, "da-types.xml").iter()}
        for recording in recordings:
            speech = recording.speech or []
            speakers = {span.speaker for span in speech}
            acts = {name: _acts(files, f"{recording.name}.{name}", types) for name in speakers}
            if any(acts.values()):
                found = list(moments(recording, mode))
                for moment, spans in zip(found, spans_in_question(recording, found), strict=True):
                    judge = _entry if moment.kind == "entry" else _yield
                    label, note = judge(moment, [speech[index] for index in spans], acts)
                    yield Annotation(moment, label, PERSON, AUTHOR, RULE, note=note)


def _entry(moment: Moment, spans: list[Span], acts: Mapping[str, list[Act]]) -> tuple[str, str]:
    latest = [act for span in spans for act in _within(acts[span.speaker], span)[-1:]]
    for act in latest:
        if act.type in QUESTIONS and act.last_word_ms < moment.time_ms:
            if not act.addressees:
                return YES, f"{act.type}, addressee not annotated"
            if act.addressees & set(moment.wearer):
                return YES, act.type
    return NO if latest else UNSURE, " ".join(act.type for act in latest)


def _yield(moment: Moment, spans: list[Span], acts: Mapping[str, list[Act]]) -> tuple[str, str]:
    heard = [span._replace(end_ms=min(span.end_ms, moment.time_ms + OVERLAP_MS)) for span in spans]
    types = {act.type for span in heard for act in _within(acts[span.speaker], span)}
    label = YES if types & CONTENT else NO if types == {BACKCHANNEL} else UNSURE
    return label, " ".join(sorted(types))


def _within(acts: list[Act], span: Span) -> list[Act]:
    """The acts that share with the span at least half of the shorter of the two."""
    _, start, end = span
    return [
        act
        for act in acts
        if act.start_ms < end and start < act.end_ms
        if 2 * (min(act.end_ms, end) - max(act.start_ms, start))
        >= min(act.end_ms - act.start_ms, end - start)
    ]


def _acts(files: Files, stem: str, types: Mapping[str | None, str]) -> list[Act]:
    if not {f"{stem}.dialog-act.xml", f"{stem}.words.xml"} <= files.keys():
        return []
    elements = list(_xml(files, f"{stem}.words.xml"))
    index = {element.get(f"{NITE}id"): at for at, element in enumerate(elements)}
    acts = []
    for act in _xml(files, f"{stem}.dialog-act.xml").iter("dact"):
        kinds, ends = _ids(act, "pointer"), [index[i] for i in _ids(act, "child") if i in index]
        times = [
            [round(float(word.attrib[name]) * 1000) for name in ("starttime", "endtime")]
            for word in (elements[ends[0] : ends[-1] + 1] if ends else [])
            if word.tag == "w" and not word.get("punc") and word.get("starttime")
            if word.get("endtime")
        ]
        if times and kinds:
            addressees = frozenset(filter(None, act.get("addressee", "").split(",")))
            kind = types.get(kinds[0], "")
            acts.append(Act(times[0][0], times[-1][1], times[-1][0], kind, addressees))
    return sorted(acts, key=lambda act: act.start_ms)


def _ids(element: ElementTree.Element, tag: str) -> list[str]:
    links = " ".join(link.get("href", "") for link in element.iter(NITE + tag))
    return re.findall(r"id\(([^)]+)\)", links)


def _xml(files: Files, name: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(files[name]())
    except ElementTree.ParseError as error:
        raise FloorcastError(f"{name} is damaged ({error})") from None
