"""`annotate` adds to a person's table, and takes nothing from it."""

import pytest

from floorcast.annotations import easycom
from floorcast.annotations.opportunities import moments
from floorcast.annotations.table import Annotation, Annotations, add_annotations
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text

HEADER = "recording,wearer,time_s,kind,label,source,author,review\n"
SAVED = (
    "Labels, März\r\n\r\nKind;;Recording;Time s;Label;Source;Author;Sum;\r\n"
    'Yield;mine;talk0;3,00;No;Person;Zoë;=1+1;"two\r\nlines"\r\n;;;;;;;;\r\n'
    "entry;;talk0;1,2;YES;person;Zoë;-4;also mine"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_spreadsheets_table_stays_as_it_was_saved(command, cli, encoding):
    command[-1].write_text(SAVED, encoding, newline="")
    before = Annotations(command[-1]).history
    cli(*command, "--limit", 2)
    cli(*command, "--limit", 3)
    longer_header = SAVED.replace("Sum;", "Sum;;wearer;prompt;review;revision;note")
    kept, added = read_text(command[-1]).split("also mine\r\n")
    assert kept + "also mine" == longer_header
    assert "." not in added
    assert command[-1].read_bytes().startswith(b"\xef\xbb\xbf") == (encoding != "utf-8")
    after = Annotations(command[-1]).history
    assert (after[:2], len(after)) == (before, 5)


@pytest.fixture
def first(store):
    return next(moments(store.recording("talk3"), None))


def row(moment, wearer=None, later_s=0, who="person,Al,"):
    wearer = moment.wearer[0] if wearer is None else wearer
    return f"talk3,{wearer},{moment.time_ms / 1000 + later_s:g},{moment.kind},no,{who}\n"


@pytest.mark.parametrize("source", [["--model", "m"], ["--from-easycom"]], ids=["model", "import"])
@pytest.mark.parametrize(
    "changes",
    [{}, {"wearer": ""}, {"later_s": -0.05}, {"who": "model,other,corrected"}],
    ids=["same moment", "every wearer", "same window", "corrected in place"],
)
def test_a_persons_window_is_left_to_them(command, cli, first, source, changes, monkeypatch):
    def two_windows(recording, _=None):
        return list(moments(recording, None))[:2] if recording.name == "talk3" else []

    def imported(recordings):
        return [
            Annotation(m, "yes", "person", "Corpus") for r in recordings for m in two_windows(r)
        ]

    monkeypatch.setattr("floorcast.annotations.labelling.moments", two_windows)
    monkeypatch.setattr(easycom, "easycom_annotations", imported)
    command[-1].write_text(HEADER + row(first, **changes))
    cli(*(command if "m" in source else (*command[:2], *source, *command[-2:])))
    theirs, added = Annotations(command[-1]).history
    assert (theirs.label, added.label) == ("no", "yes")
    assert added.moment != first


def test_a_label_given_while_the_model_works_is_kept(server, command, cli, first, monkeypatch):
    def answer(_):
        command[-1].write_text(HEADER + row(first))
        return "yes"

    monkeypatch.setattr("floorcast.annotations.labelling.moments", lambda *_: [first])
    server.otherwise = answer
    cli(*command)
    assert [row.author for row in Annotations(command[-1]).history] == ["Al"]


@pytest.mark.parametrize(
    ("changes", "cause"), [({"wearer": ""}, "conflicts"), ({"who": 'person,"Al'}, "quot")]
)
def test_rows_that_would_spoil_a_table_are_refused(tmp_path, first, changes, cause):
    path, text = tmp_path / "labels.csv", HEADER + row(first, **changes)
    path.write_text(text)
    with pytest.raises(FloorcastError, match=cause):
        add_annotations(path, [Annotation(first, "yes", "model", "m")])
    assert path.read_text() == text
