import pytest

from floorcast import FloorcastError
from floorcast.corpora.splits import read_splits
from floorcast.formats.tables import read_table, write_table
from floorcast.formats.transcripts import read_ctm, read_rttm
from floorcast.timeline.rows import Span, Word

RTTM = """SPEAKER call 1 0.5 1.25 <NA> <NA> Zoë <NA> <NA>
SPEAKER call 1 2.0 1.0 <NA> <NA> B <NA> <NA>
"""
CTM = "call Zoë 0.5 0.25 café 0.9\ncall B 2.0 1.0 yes 0.8\n"
SAVED_AS = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(" ", "\t").encode("utf-16"),
    "commas": lambda text: text.replace(" ", ",").encode(),
    "decimal commas": lambda text: text.replace(" ", ";").replace(".", ",").encode(),
    "title and empty rows": lambda text: (
        "Exported call\n\n" + text.replace("\n", "\n \n")
    ).encode(),
}


def saved(tmp_path, content):
    path = tmp_path / "file"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_reads_as_the_clean_one(tmp_path, form):
    save = SAVED_AS[form]
    assert read_rttm(saved(tmp_path, save(RTTM))) == [Span("Zoë", 500, 1750), Span("B", 2000, 3000)]
    assert read_ctm(saved(tmp_path, save(CTM))) == [
        Word("Zoë", "café", 500, 750),
        Word("B", "yes", 2000, 3000),
    ]
    if form not in ("clean", "windows", "old mac", "bom", "title and empty rows"):
        text = "Name Time\nZoë 1.5\nB 2.25\n"
    else:
        text = "Name,Time\nZoë,1.5\nB,2.25\n"
    table = read_table(saved(tmp_path, save(text)), ["name", "time"])
    assert table.text("name") == ["Zoë", "B"]
    assert table.numbers("time").tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SPEAKER call 1 3 -1 <NA> <NA> B <NA> <NA>", "line 3: the duration -1 is negative"),
        ("SPEAKER call 1 soon 1 <NA> <NA> B <NA> <NA>", "line 3: the start soon is not a number"),
        ("SPEAKER call 1 0 1e12 <NA> <NA> B <NA> <NA>", "line 3: .* past the limit"),
        ("SPEAKER call 1 3.0 1.0", "line 3: .* 8 fields"),
        ("SPEAKR call 1 3 1 <NA> <NA> B <NA> <NA>", "line 3: .* starts with SPEAKER"),
        ("SPEAKER other 1 3 1 <NA> <NA> B <NA> <NA>", "several recordings.* call, other"),
    ],
)
def test_a_bad_rttm_names_its_cause(tmp_path, line, cause):
    with pytest.raises(FloorcastError, match=cause):
        read_rttm(saved(tmp_path, RTTM + line))


def test_a_speaker_may_have_spaces_in_their_name(tmp_path):
    assert (
        read_rttm(saved(tmp_path, RTTM.replace("Zoë", "Zoë van Dam")))[0].speaker == "Zoë van Dam"
    )


def test_an_ambiguous_comma_is_not_guessed(tmp_path):
    with pytest.raises(FloorcastError, match=r"line 2: time 1,234 may have"):
        read_table(saved(tmp_path, "time;x\n1,234;a\n"), ["time"]).numbers("time")


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    cells = ["=1+1", "-ish", "'=quoted", "plain"]
    write_table(tmp_path / "t.csv", ["text"], [[cell] for cell in cells])
    assert (tmp_path / "t.csv").read_text().split()[1] == "'=1+1"
    assert read_table(tmp_path / "t.csv", ["text"]).text("text") == cells


def test_splits(tmp_path):
    assert read_splits(saved(tmp_path, "Split;Meeting\nTRAIN;a\ntest;b\n")) == {
        "a": "train",
        "b": "test",
    }
    with pytest.raises(FloorcastError, match="line 3: a is in both"):
        read_splits(saved(tmp_path, "recording,split\na,train\na,test\n"))
