import dataclasses

import numpy as np
import pytest

from floorcast.timeline.rows import Word
from floorcast.voice.train.recognition import RecognitionOptions, recognised
from tests.factories import recording


def heard(talk, seed=0, **shares):
    return recognised(talk, RecognitionOptions(**shares), np.random.default_rng(seed)).words


def test_fillers_and_cut_off_words_are_left_out():
    texts = ["Um,", "I", "wa-", "uh", "want"]
    words = [Word("A", text, 300 * at, 300 * at + 200) for at, text in enumerate(texts)]
    talk = dataclasses.replace(recording("a", "train", 0), words=words)
    assert [word.text for word in heard(talk, without_fillers=1)] == ["I", "want"]
    assert heard(talk) == words


@pytest.mark.parametrize("seed", range(5))
def test_a_late_word_is_never_known_before_it_was_said(seed):
    talk = recording("a", "train", seed)
    said = {(word.speaker, word.start_ms): word.end_ms for word in talk.words}
    known = {(word.speaker, word.start_ms): word.end_ms for word in heard(talk, seed, late=1)}
    assert known.keys() == said.keys()
    assert min(known[word] - said[word] for word in said) >= 100


def test_errors_change_a_few_words_and_no_times():
    talk = recording("a", "train", 0, 600)
    right, wrong = heard(talk), heard(talk, with_errors=1)
    assert [word._replace(text="") for word in wrong] == [word._replace(text="") for word in right]
    assert 0.03 < np.mean([a.text != b.text for a, b in zip(right, wrong, strict=True)]) < 0.15
