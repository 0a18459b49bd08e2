"""Sound, RTTM and CTM given together, as other tools write them."""

import dataclasses
import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floorcast
from floorcast import FloorcastError
from floorcast.corpora.archive import members
from floorcast.corpora.readers import folder
from floorcast.errors import FloorcastWarning
from floorcast.formats.media import write_sound
from floorcast.formats.transcripts import parse_ctm, parse_rttm, write_rttm
from floorcast.timeline.rows import Span, Word
from tests.factories import conversation

SPANS, WORDS = conversation(0, 30, ["ch0", "ch1"])
SOUND = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 8000 * 30))
CLEAN = "call {who} {times} {text}"
pytestmark = pytest.mark.filterwarnings("error::floorcast.errors.FloorcastWarning")


@pytest.fixture(scope="module")
def model():
    return floorcast.load()


@pytest.fixture
def home(tmp_path):
    write_rttm(tmp_path / "call.rttm", "call", SPANS)
    write_sound(tmp_path / "call.wav", SOUND, 8000, "pcm_s16le")
    return tmp_path


def ctm(home, form=CLEAN, words=WORDS, late_s=0):
    lines = [
        form.format(
            who=word.speaker,
            upper=word.speaker.upper() if index % 2 else word.speaker,
            letter="AB"[word.speaker == "ch1"],
            number=1 + (word.speaker == "ch1"),
            times=f"{word.start_ms / 1000 + late_s:.3f} 0.300",
            text=word.text,
        )
        for index, word in enumerate(words)
    ]
    (home / "call.ctm").write_text("\n".join(lines))
    return home / "call.ctm"


@pytest.mark.parametrize(
    "form",
    [
        "call 1 {times} {text} 0.9 lex {who}",
        "call {who} {times} {text} NA lex NA",
        "call {letter} {times} {text}",
        "call {number} {times} {text}",
        "call {upper} {times} {text}",
        "my call 12 {number} {times} {text} 0.9",
        "renamed {who} {times} {text}",
        "Call.wav {who} {times} {text}\nother {who} 1 1 no",
        "call {who} {times} <eps>\ncall {who} {times} {text}",
        "call {who} * * <ALT_BEGIN>\ncall {who} {times} {text}\ncall {who} * * <ALT>\n"
        "call {who} {times} no\ncall {who} * * <ALT>\ncall {who} * * @\ncall {who} * * <ALT_END>",
    ],
)
def test_each_tools_ctm_gives_the_same_words(model, home, form):
    for source in ("call.wav", "call.rttm"):
        opened = model.open(home / source, 1, ctm(home, form))
        assert (opened.words, opened.mode) == (WORDS, "pair")
    assert folder.prepare(home, folder.Options()).recordings[0].words == WORDS


def test_two_spellings_in_a_ctm_are_one_person(model, home):
    write_sound(home / "mono.wav", SOUND[:1], 8000, "pcm_s16le")
    named = [word._replace(speaker=f"person{word.speaker[-1]}") for word in WORDS]
    opened = model.open(home / "mono.wav", None, ctm(home, "mono {upper} {times} {text}", named))
    assert (len({word.speaker for word in opened.words}), opened.mode) == (2, "pair")


def test_two_spellings_in_an_rttm_are_ambiguous(model, home):
    write_rttm(home / "a.rttm", "a", [Span("Ann", 0, 900), Span("ann", 1000, 2000)])
    with pytest.raises(FloorcastError, match="Ann and ann differ only in letter case"):
        model.open(home / "a.rttm", "Ann")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"form": "lunch {who} {times} {text}", "late_s": 600}, "another recording, lunch"),
        ({"late_s": 600}, "its first word is at 600.3 s"),
        ({"form": "call 1 {times} {text}"}, "every word has the channel 1"),
    ],
)
def test_words_that_cannot_be_placed_are_refused(model, home, given, cause):
    for source in ("call.wav", "call.rttm"):
        with pytest.raises(FloorcastError, match=cause):
            model.open(home / source, 1, ctm(home, **given))
    with pytest.raises(FloorcastError, match=cause):
        folder.prepare(home, folder.Options())


def test_another_recordings_words_of_the_same_length(model, home):
    words = ctm(home, "lunch {who} {times} {text}", conversation(1, 30, ["ch1", "ch0"])[1])
    with pytest.raises(FloorcastError, match="of its words fall where"):
        model.open(home / "call.rttm", 1, words)


def test_an_excerpt_takes_the_whole_calls_words(model, home):
    assert model.open(home / "call.wav", 1, ctm(home, late_s=10), duration=1).words
    write_sound(home / "cut.wav", SOUND[:, :24_000], 8000, "pcm_s16le")
    with pytest.warns(FloorcastWarning, match="come after the end"):
        assert model.open(home / "cut.wav", 1, ctm(home)).words == WORDS


NAMES = st.lists(st.sampled_from(["call", "12", "2024", "1", "v1.2", "é"]), min_size=1, max_size=4)


@given(NAMES, st.sampled_from(["B", "7", "Zoë van Dam"]))
def test_spaces_in_names_move_no_time(parts, speaker):
    name = " ".join(parts)
    line = f"SPEAKER {name} 1 1.5 2 <NA> <NA> {speaker} <NA> <NA>\n"
    assert parse_rttm(line, "") == {name: [Span(speaker, 1500, 3500)]}
    assert parse_ctm(f"{name} 1 1.5 2.0 5 0.9", "") == {name: [Word("1", "5", 1500, 3500)]}


def test_a_ctms_speakers_may_have_spaces_too():
    words = parse_ctm("call Ann Lee 1.0 0.5 so\ncall Bob 2.0 0.5 yes", "")["call"]
    assert [word.speaker for word in words] == ["Ann Lee", "Bob"]


def test_the_same_sound_on_both_channels_is_mono(model, home):
    write_sound(home / "mono.wav", SOUND[:1, :16_000], 8000, "pcm_s16le")
    write_sound(home / "same.wav", SOUND[[0, 0], :16_000], 8000, "pcm_s16le")
    with pytest.raises(FloorcastError, match="channels are the same"):
        model.open(home / "same.wav", 1)
    expected = dataclasses.asdict(model.predict(home / "mono.wav"))
    for wearer in (None, "none"):
        np.testing.assert_equal(
            dataclasses.asdict(model.predict(home / "same.wav", wearer)), expected
        )


def test_a_wearer_must_leave_others(home, refused, cli):
    write_sound(home / "mono.wav", SOUND[:1], 8000, "pcm_s16le")
    for source, wearer in [("call.wav", "0,1"), ("call.rttm", "0,1"), ("mono.wav", "0")]:
        assert "leaves no others" in refused("predict", home / source, "--wearer", wearer)
    write_rttm(home / "opening.rttm", "a", SPANS[:1])
    cli("predict", home / "opening.rttm", "--wearer", SPANS[0].speaker)


def test_hidden_copies_are_no_recordings(home):
    for copy in (".ipynb_checkpoints/call-checkpoint.rttm", "__MACOSX/b.rttm", "a/.old/call.rttm"):
        (home / copy).parent.mkdir(parents=True)
        shutil.copy(home / "call.rttm", home / copy)
    assert [r.name for r in folder.prepare(home, folder.Options()).recordings] == ["call"]
    assert len(folder.prepare(home / "a/.old", folder.Options()).recordings) == 1


def test_a_folders_files_pair_up_in_any_letter_case(home):
    ctm(home).rename(home / "CALL.ctm")
    (home / "call.wav").rename(home / "Call.WAV")
    (recording,) = folder.prepare(home, folder.Options()).recordings
    assert (recording.words, recording.rows) == (WORDS, 150)


def test_a_folders_files_must_be_of_the_same_recordings(home):
    ctm(home, "a {who} {times} {text}\nb {who} {times} {text}")
    with pytest.raises(FloorcastError, match=r"is of a, b, and .* of call"):
        folder.prepare(home, folder.Options())
    (home / "call.ctm").unlink()
    write_rttm(home / "call.rttm", "call", [Span("A", 60_000, 61_000)])
    with pytest.raises(FloorcastError, match="past the end"):
        folder.prepare(home, folder.Options())


def test_an_archive_gives_no_hidden_copy_and_guesses_at_no_other(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("x/a", "z/.Trash/a", "x/b", "y/b"):
            archive.writestr(name, name)
    with members(tmp_path / "a.zip") as files:
        assert files["a"]() == b"x/a"
        with pytest.raises(FloorcastError, match="different files named b"):
            files["b"]()
