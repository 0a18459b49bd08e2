import dataclasses

import pytest

from floorcast.annotations.table import Annotations, add_annotations
from floorcast.errors import FloorcastError

HEADER = "recording,wearer,time_s,kind,label,source,author,revision\n"
CLEAN = HEADER + "talk3,A,1.2,ENTRY,yes,person,Zoë,\ntalk3,A,3,YIELD,no,person,Zoë,\n"


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_text(text, encoding, newline="")
    return Annotations(tmp_path / "labels.csv")


def test_a_spreadsheets_copy_is_the_same_version(tmp_path):
    clean = table(tmp_path, CLEAN)
    saved = (
        "Labels, March\r\n\r\nKind;Recording;Wearer;Time s;Label;Source;Author;Mine\r\n"
        "Yield;talk3;A;3,00;No;Person;Zoë;x\r\n;;;;;;;\r\nentry; talk3 ;A;1,2;YES;person;Zoë;\r\n"
    )
    assert table(tmp_path, saved, "cp1252").version == clean.version
    assert table(tmp_path, CLEAN.replace("yes", "no")).version != clean.version


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("talk3,A,5,ENTRY,maybe,person,Al,", "the label is 'maybe'"),
        ("talk3,A,5,EXIT,yes,person,Al,", "the kind is 'EXIT'"),
        ("talk3,A,5,ENTRY,yes,,Al,", "the source is ''"),
        ("talk3,A,5,ENTRY,yes,person,,", "the author is empty"),
        ("talk3,A,5,ENTRY,yes,person,Al,1.5", "the revision is '1.5'"),
        ("talk3,A,soon,ENTRY,yes,person,Al,", "not a number"),
        ("talk3,A,-1,ENTRY,yes,person,Al,", "-1 s is outside"),
        ("talk3,A,601,ENTRY,yes,person,Al,", "601 s is outside talk3, which ends at 600 s"),
        ("talk5,A,601,ENTRY,yes,person,Al,", "601 s is outside talk5"),
        ("talk9,A,5,ENTRY,yes,person,Al,", "no recording talk9"),
        ("talk3,Q,5,ENTRY,yes,person,Al,", "the wearer is not one of"),
        ("talk3,A,1.20,ENTRY,no,person,Al,", "conflicts with line 2"),
        ("talk3,,1.2,ENTRY,no,person,Al,", "conflicts with line 2"),
    ],
)
def test_a_bad_row_is_named_by_line(tmp_path, store, row, cause):
    with pytest.raises(FloorcastError, match=f"line 4: .*{cause}"):
        table(tmp_path, CLEAN + row).check(store)


def test_revisions_are_added_and_an_import_undoes_none(tmp_path):
    old = table(tmp_path, CLEAN.replace("revision", "mine").replace("Zoë,\n", "Zoë,kept\n"))
    first = old.history[0]
    correction = dataclasses.replace(first, label="no", author="=cmd()", review="corrected")
    assert add_annotations(old.path, [correction]) == 1
    assert add_annotations(old.path, old.history) == 0
    new = Annotations(old.path)
    assert new.history[:2] == old.history
    assert new.current[first.moment] == dataclasses.replace(correction, revision=2)
    assert new.table.columns["mine"] == ["kept", "kept", ""]
    assert ",'=cmd()," in old.path.read_text()
