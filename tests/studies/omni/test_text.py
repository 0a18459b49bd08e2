import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from floorcast.corpora.playback import play
from floorcast.corpora.recording import Corpus
from floorcast.frontend.media_rows import KnownWord
from floorcast.store.store import write_store
from floorcast.studies.omni.features import text
from floorcast.training.extract import extract
from tests.factories import recording
from tests.language_model import save_language_model

TALK = recording("talk", "train", 0, 30, stretch_starts=(0, 100))


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    return save_language_model(tmp_path_factory.mktemp("language-model"))


def stored(folder, talk, **options):
    store = write_store(folder, Corpus("made-up", [talk]))
    extract(store.path, "text", options | {"precision": "float32"})
    return store.arrays("text", "talk")


def check_against_one_pass_per_row(name, folder, hop, every):
    states = stored(folder, TALK, model=name, hop=hop)["states"]
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(name)
    for row in range(0, TALK.rows, every):
        start = 100 * (row >= 100)
        first = row - 39 if hop == 1 else start + 10 * ((row - start) // 10 - 3)
        known = [
            KnownWord(w.row, w.speaker, w.text)
            for w in TALK.words
            if max(first, start) <= w.row <= row
        ]
        with torch.no_grad():
            inputs = tokens(text.transcript(known), return_tensors="pt")
            hidden = model(**inputs, output_hidden_states=True).hidden_states[-4:]
        np.testing.assert_allclose(states[row], torch.stack(hidden)[:, 0, -1], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("hop", [1, 10])
def test_states_equal_one_pass_over_each_row_s_words(model_folder, tmp_path, hop):
    check_against_one_pass_per_row(model_folder, tmp_path, hop, every=1)


@pytest.mark.hub
def test_a_pretrained_model_gives_the_same(tmp_path):
    check_against_one_pass_per_row("distilbert/distilgpt2", tmp_path, hop=10, every=13)


def test_later_words_leave_the_past_unchanged(model_folder, tmp_path):
    word = next(word for word in TALK.words if word.row > 50)
    words = [w._replace(text="different") if w.row >= word.row else w for w in TALK.words]
    before = stored(tmp_path / "a", TALK, model=model_folder)
    after = stored(
        tmp_path / "b", recording("talk", "train", 0, 30, words=words), model=model_folder
    )
    changed = np.abs(before["states"] - after["states"]).max(axis=(1, 2)) > 1e-4
    assert np.flatnonzero(changed)[0] == word.row


def test_row_by_row_equals_all_at_once_and_the_phase_is_the_newest_word_s_age(model_folder):
    extractor = text.Extractor(text.TextOptions(model=model_folder), "cpu")
    results = []
    for block_rows in (1, 100):
        state = extractor.new_state()
        blocks = [
            extractor.step(m, state) for m in play(TALK, range(100), "nothing", False, block_rows)
        ]
        results.append({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})
    np.testing.assert_allclose(results[0]["states"], results[1]["states"], atol=1e-4)
    ages = [min([10, *(row - w.row + 1 for w in TALK.words if w.row <= row)]) for row in range(100)]
    assert results[0]["phase"].tolist() == results[1]["phase"].tolist() == ages


def test_the_model_reads_turns_without_names_case_or_punctuation():
    words = [("Mia", "Well,"), ("Mia", "DON'T."), ("Jo", "'Mm-hmm'"), ("Mia", "so ... yes?")]
    said = text.transcript([KnownWord(0, *word) for word in words])
    assert said == "A: well don't\nB: mmhmm\nA: so yes"


def test_a_store_without_words_is_refused(model_folder, tmp_path, refused):
    store = write_store(tmp_path, Corpus("made-up", [recording("talk", "train", 0, 5, words=[])]))
    assert "no words" in refused("extract", store.path, "text", f"--set=model={model_folder}")
