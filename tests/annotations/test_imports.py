"""Labels from the corpora's own annotations, and what a labeller is shown."""

import numpy as np

from floorcast.annotations.ami import ami_annotations
from floorcast.annotations.opportunities import moments, transcript
from floorcast.annotations.table import Annotations
from floorcast.corpora.recording import Corpus, Recording, View, speaker_views
from floorcast.store.store import write_store
from floorcast.timeline.rows import Span, Word

NITE = 'xmlns:nite="http://nite.sourceforge.net/"'
SAID = [  # speaker, start, end, text, act, addressee
    ("B", 0, 1000, "what size", "el.inf", "A"),
    ("A", 2000, 6000, "well quite big really", "inf", None),
    ("B", 2500, 3100, "mm-hm", "bck", None),
    ("C", 3900, 4500, "um", "stl", None),
    ("C", 5100, 7000, "too costly", "ass", None),
    ("B", 8000, 9000, "any ideas", "el.sug", None),
    ("C", 10000, 11000, "you first", "el.ass", "B"),
]


def meeting(**changes):
    words = [
        Word(speaker, text, start + index * step, start + (index + 1) * step)
        for speaker, start, end, said, *_ in SAID
        for step in [(end - start) // len(said.split())]
        for index, text in enumerate(said.split())
    ]
    fields = {"views": speaker_views("ABC"), "speech": [Span(*s[:3]) for s in SAID], "words": words}
    return Recording("M1", "select", 70, **fields | changes)


def write_acts(folder):
    types = "".join(f'<t nite:id="{act}" name="{act}"/>' for act in {s[4] for s in SAID})
    (folder / "da-types.xml").write_text(f"<r {NITE}>{types}</r>")
    for speaker in "ABC":
        words = [word for word in meeting().words if word.speaker == speaker]
        timed = [
            f'<w nite:id="w{start}" starttime="{start / 1e3}" endtime="{end / 1e3}"/>'
            for *_, start, end in words
        ]
        acts = [
            f'<dact addressee="{to or ""}"><nite:pointer href="t#id({act})"/>'
            f'<nite:child href="w#id(w{start})..id(w{last})"/></dact>'
            for who, start, end, _, act, to in SAID
            if who == speaker
            for last in [max(word.start_ms for word in words if word.end_ms <= end)]
        ]
        (folder / f"M1.{speaker}.words.xml").write_text(f"<r {NITE}>{''.join(timed)}</r>")
        (folder / f"M1.{speaker}.dialog-act.xml").write_text(f"<r {NITE}>{''.join(acts)}</r>")


def labels_of(annotations, wearer):
    return {row.moment[2:]: row.label for row in annotations if row.moment.wearer == (wearer,)}


def test_amis_questions_and_backchannels(tmp_path):
    write_acts(tmp_path)
    found = list(ami_annotations(tmp_path, [meeting()], None))
    assert labels_of(found, "A") == {
        ("entry", 1000): "yes",
        ("entry", 7000): "no",
        ("entry", 9000): "yes",
        ("entry", 11000): "no",
        ("yield", 2600): "no",
        ("yield", 4000): "unsure",
        ("yield", 5200): "yes",
    }
    assert labels_of(found, "C")["entry", 1000] == "no"
    assert {row.source for row in found} == {"person"}


def test_easycoms_target_of_speech(tmp_path, cli, refused, store):
    speech = [Span("3", 0, 1000), Span("4", 2000, 3000), Span("3", 4000, 5000)]
    speech += [Span("2", 6000, 9000), Span("4", 7000, 8000)]
    arrays = {
        "speech_targets": np.eye(8, dtype=bool)[[2, 3, 0, 4, 3]],
        "speech_text": np.array(["One?", "Two.", "Three.", "Four.", "Five."]),
    }
    session = meeting(views=[View("wearer", "group", ("2",))], speech=speech, arrays=arrays)
    write_store(tmp_path / "store", Corpus("easycom", [session]))
    cli("annotate", tmp_path / "store", "--from-easycom", "-o", tmp_path / "labels.csv")
    assert labels_of(Annotations(tmp_path / "labels.csv").history, "2") == {
        ("entry", 1000): "yes",
        ("entry", 3000): "no",
        ("entry", 5000): "yes",
        ("yield", 7000): "no",
    }
    overlap = list(moments(session, None))[-1]
    assert transcript(session, overlap)[-2:] == [("Wearer", "Four."), ("Speaker 4", "Five.")]
    command = "annotate", store.path, "--from-easycom", "-o", tmp_path / "none.csv"
    assert "no target of speech" in refused(*command)


def test_a_passage_cuts_utterances_whose_words_have_no_times():
    speech = [Span("2", 0, 6000), Span("4", 3000, 9000)]
    said = {"speech_text": np.array(["a0 a1 a2 a3 a4 a5", "b3 b4 b5 b6 b7 b8"])}  # one a second
    session = meeting(views=[View("wearer", "group", ("2",))], speech=speech, arrays=said)
    (overlap,) = (moment for moment in moments(session, None) if moment.kind == "yield")
    assert transcript(session, overlap) == [("Wearer", "a0 a1 a2"), ("Speaker 4", "b3 b4")]


def test_a_passage_leaves_out_what_the_wearer_did_next():
    found = {m[2:]: m for m in moments(meeting(), None) if m.wearer == ("A",)}
    assert transcript(meeting(), found["entry", 1000]) == [("Speaker B", "what size")]
    assert transcript(meeting(), found["yield", 2600]) == [
        ("Speaker B", "what size"),
        ("Wearer", "well"),
        ("Speaker B", "mm-hm"),
    ]
