"""Training's changes of pace."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from floorcast.corpora.recording import Recording
from floorcast.frontend.activity import activity_ticks
from floorcast.timeline.rows import Span, Word
from floorcast.voice.train.retiming import Retiming
from tests.factories import recording, small_store


@given(st.floats(0.7, 1.4), st.integers(0, 199), st.integers(0, 50))
def test_retimed_speech_and_retimed_ticks_agree(slowness, delay_ms, seed):
    before, retiming = recording("a", "train", seed, seconds=20), Retiming(slowness, delay_ms)
    after = retiming.recording(before)
    resampled = retiming.ticks(activity_ticks(before.speech, "A", before.rows))
    assert np.mean(resampled != activity_ticks(after.speech, "A", after.rows)) < 0.003


def test_words_and_gaps_move_with_the_speech():
    speech = [Span("A", 1000, 2000), Span("B", 3000, 3400)]
    words = [Word("A", "so", 1600, 2000), Word("B", "no", 3000, 3400)]
    before = Recording("a", "train", 50, [], speech, words, stretch_starts=(0, 20))
    after = Retiming(1.5, 100, frozenset("B"), 4000).recording(before)
    assert after.speech == [Span("A", 1600, 3100), Span("B", 8600, 9200)]
    assert after.words == [Word("A", "so", 2500, 3100), Word("B", "no", 8600, 9200)]
    assert (after.rows, after.stretch_starts) == (75, (0, 31))


def test_features_of_media_cannot_be_retimed(tmp_path, refused):
    store = small_store(tmp_path / "store", seconds=10).path
    base = '--set=model.base.inputs=["activity.ticks"]'
    run = (
        "run",
        "timing",
        "--set=task=voice-forecast",
        "--store",
        store,
        "-o",
        tmp_path / "run",
        "--set=retime.pace=0.1",
    )
    assert "timing and words alone" in refused(*run, base, "--set=model.base.train=all")
