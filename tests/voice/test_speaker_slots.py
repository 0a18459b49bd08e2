from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from floorcast.runtime.stages._base import Transcript
from floorcast.timeline.rows import Span, Word
from floorcast.voice.stages.speaker_slots import INPUT, SLOTS, slot_views
from tests.factories import conversation


def slotted(*conversation):
    views = slot_views(Transcript(*conversation))
    if len(views) == 1:
        return None
    in_use = np.array([view.by_row[INPUT] for view in views])
    return SimpleNamespace(speech=views[1].speech, words=views[1].words, in_use=in_use)


def turns(speakers):
    return [Span(who, 1000 * n, 1000 * n + 800) for n, who in enumerate(speakers)]


def test_a_newcomer_takes_the_slot_of_the_longest_silent():
    words = [Word("C", "so", 2000, 2300), Word("E", "no", 0, 300), Word("C", "but", 6000, 6300)]
    slots = slotted(turns("BACDBEC"), words, {"A"}, "group", 40)
    assert "".join(span.speaker for span in slots.speech) == "1023123"
    assert [word.speaker for word in slots.words] == ["2", "", "3"]
    assert slots.in_use.argmax(axis=1).tolist() == [9, 9, 9, 14]


def test_in_a_pair_the_wearers_side_has_slots():
    slots = slotted(turns("ABC"), [], {"B", "C"}, "pair", 20)
    assert [span.speaker for span in slots.speech] == ["0", "1", "2"]
    assert slotted(turns("ABC"), [], {"A"}, "pair", 20) is None
    assert slotted(turns("ABAB"), [], {"A"}, "group", 20) is None


@given(st.integers(0, 500), st.integers(60, 280))
def test_the_future_moves_nobody(seed, rows):
    spans, words = conversation(seed, speakers="ABCDEFG")
    cutoff = 200 * rows
    earlier = [s._replace(end_ms=min(s.end_ms, cutoff + 1)) for s in spans if s.start_ms <= cutoff]
    known = [word for word in words if word.row < rows]
    whole = slotted(spans, words, {"A"}, "group", 300)
    cut = slotted(earlier, known, {"A"}, "group", rows)
    assert len(whole.in_use) <= SLOTS
    if cut is None:
        assert not whole.in_use[:, :rows].any()
        return
    assert [s[:2] for s in cut.speech] == [s[:2] for s in whole.speech[: len(earlier)]]
    assert cut.words == whole.words[: len(known)]
    assert np.array_equal(cut.in_use, whole.in_use[: len(cut.in_use), :rows])
    assert not whole.in_use[len(cut.in_use) :, :rows].any()
