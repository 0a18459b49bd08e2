import shutil
import zipfile

import numpy as np
import pytest

from floorcast import FloorcastError
from floorcast.corpora.playback import play
from floorcast.corpora.recording import MARKS
from floorcast.formats.media import write_sound
from floorcast.formats.transcripts import write_rttm
from floorcast.store.store import Store
from floorcast.timeline.rows import Span, Word
from tests.factories import conversation

WORDS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<nite:root xmlns:nite="http://nite.sourceforge.net/">
<w starttime="1.0" endtime="1.4">Right</w><w starttime="1.4" endtime="1.4" punc="true">.</w>
<w starttime="1.4" endtime="2.9">so</w><vocalsound starttime="3" endtime="3.5" type="laugh"/>
<w starttime="2.9" endtime="3.2">then</w><w starttime="7" endtime="8">unaligned</w>
<w>untimed</w></nite:root>"""


@pytest.mark.parametrize("zipped", [False, True])
def test_ami_takes_activity_from_the_aligned_spans(tmp_path, cli, zipped):
    files = {f"words/M1.{s}.words.xml": WORDS if s == "A" else "<root/>" for s in "ABC"}
    source = tmp_path / ("manual.zip" if zipped else "manual")
    with zipfile.ZipFile(tmp_path / "manual.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.extractall(tmp_path / "manual")
    spans = [
        Span("M1.A", 1100, 1900),
        Span("M1.A", 2800, 3500),
        Span("M1.B", 4000, 5000),
        Span("M1.C", 4500, 6100),
    ]
    write_rttm(tmp_path / "aligned/train/M1.rttm", "M1", spans)
    (tmp_path / "splits.csv").write_text("meeting,split\nM1,train\n")
    cli("prepare", "ami", source, "--aligned", tmp_path / "aligned", "-o", tmp_path / "store")
    meeting = Store(tmp_path / "store").recording("M1")
    assert meeting.rows == 30
    assert meeting.words == [
        Word("A", "Right", 1100, 1400),
        Word("A", "so", 1400, 1900),
        Word("A", "then", 2900, 3500),
    ]
    assert [MARKS[mark] for mark in meeting.arrays["marks"]] == [".", "", ""]
    assert [(view.mode, view.wearer) for view in meeting.views[::3]] == [
        ("group", ("A",)),
        ("pair", ("B", "C")),
    ]
    assert np.flatnonzero(meeting.labels(meeting.views[0]).wearer).tolist() == [
        5,
        6,
        7,
        8,
        13,
        14,
        15,
        16,
    ]


@pytest.fixture
def folder(tmp_path):
    for index in range(6):
        write_rttm(tmp_path / f"calls/café {index}.RTTM", "x", conversation(index, 20, "AB")[0])
    (tmp_path / "calls/café 0.ctm").write_text("x a 0.4 0.2 hello\n")
    sound = np.random.default_rng(0).normal(0, 0.1, (2, 8000 * 21 + 77))
    write_sound(tmp_path / "calls/café 0.flac", sound, 8000, "flac")
    return tmp_path / "calls"


def test_a_folder_of_recordings(folder, tmp_path, cli):
    cli("prepare", "folder", folder, "-o", tmp_path / "store")
    store = Store(tmp_path / "store")
    first = store.recording("café 0")
    assert (first.rows, first.words) == (105, [Word("A", "hello", 400, 600)])
    assert (len(store.names("train")), len(store.names("select"))) == (5, 1)
    blocks = list(play(first, first.stretches[0], "sound", False, 50))
    assert [block.sound.shape for block in blocks] == [(2, 160_000), (2, 160_000), (2, 16_000)]


def test_new_recordings_move_no_earlier_one_to_another_split(folder, tmp_path, cli):
    cli("prepare", "folder", folder, "-o", tmp_path / "store")
    before = Store(tmp_path / "store").entries
    for index in range(9):
        write_rttm(folder / f"new{index}.rttm", "x", conversation(index, 20, "AB")[0])
    cli("prepare", "folder", folder, "-o", tmp_path / "store")
    assert before.items() <= Store(tmp_path / "store").entries.items()


def test_a_bad_file_leaves_the_store_as_it_was(folder, tmp_path, cli, refused):
    cli("prepare", "folder", folder, "-o", tmp_path / "store")
    before = Store(tmp_path / "store").entries
    (folder / "bad.rttm").write_text("SPEAKER x 1 1 -1 <NA> <NA> A <NA> <NA>\n")
    assert "bad.rttm, line 1" in refused("prepare", "folder", folder, "-o", tmp_path / "store")
    assert Store(tmp_path / "store").entries == before


def test_splits_can_seal_recordings(folder, tmp_path, cli):
    lines = [f"café {index},{'test' if index else 'train'}" for index in range(6)]
    (folder / "splits.csv").write_text("\n".join(["recording,split", *lines]))
    cli("prepare", "folder", folder, "--wearer", "b", "-o", tmp_path / "store")
    store = Store(tmp_path / "store")
    assert [view.wearer for view in store.recording("café 0").views] == [("B",)]
    with pytest.raises(FloorcastError, match="test recording"):
        store.recording("café 1")


def textgrid(tiers):
    """Praat's short form."""
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        0,
        9,
        "<exists>",
        len(tiers),
    ]
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, 9, len(intervals)]
        lines += [each for start, end, text in intervals for each in (start, end, f'"{text}"')]
    return "".join(f"{line}\n" for line in lines)


ANN = [(0, 1, ""), (1, 2.5, "Hello <UNIN/> there?"), (2.5, 9, "")]
BOB = [(0, 3, "sil"), (3, 3.5, "hi"), (3.5, 4, "Ann"), (4, 9, "")]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {"talk": {"ann": ANN, "bob": BOB}},
        {"talk": {"ann - words": ANN, "ann - phones": BOB, "bob - words": BOB}},
        {"talk_ann": {"Speaker": ANN}, "talk_bob": {"Bob": BOB}},
    ],
)
def test_textgrids_in_a_folder_or_a_zip(tmp_path, cli, files, zipped):
    (source := tmp_path / "grids").mkdir()
    for name, tiers in files.items():
        (source / f"{name}.TextGrid").write_text(textgrid(tiers), "utf-16", newline="\r\n")
    source = shutil.make_archive(source, "zip", tmp_path, "grids") if zipped else source
    cli("prepare", "folder", source, "-o", tmp_path / "store")
    talk = Store(tmp_path / "store").recording("talk")
    assert talk.speech == [Span("ann", 1000, 2500), Span("bob", 3000, 4000)]
    known = [(word.text, word.end_ms) for word in talk.words]
    assert known == [("Hello", 2500), ("there?", 2500), ("hi", 3500), ("Ann", 4000)]


@pytest.mark.parametrize(
    ("name", "cause"), [("a.TextGrid", "calls.zip/a.TextGrid: not a whole"), ("a.wav", "unzip it")]
)
def test_what_a_zip_cannot_give_is_named(tmp_path, refused, name, cause):
    with zipfile.ZipFile(tmp_path / "calls.zip", "w") as archive:
        archive.writestr(name, "File type")
    assert cause in refused("prepare", "folder", tmp_path / "calls.zip", "-o", tmp_path / "store")
