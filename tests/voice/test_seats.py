import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from floorcast.timeline.rows import Span, Word
from floorcast.voice.seats import SEATS, seat_people
from tests.factories import conversation


def turns(speakers):
    return [Span(who, 1000 * n, 1000 * n + 800) for n, who in enumerate(speakers)]


def test_a_newcomer_takes_the_seat_of_the_longest_silent():
    words = [Word("C", "so", 2000, 2300), Word("E", "no", 0, 300), Word("C", "but", 6000, 6300)]
    seating = seat_people(turns("BACDBEC"), words, {"A"}, "group", 40)
    assert "".join(span.speaker for span in seating.speech) == "1023123"
    assert [word.speaker for word in seating.words] == ["2", "", "3"]
    assert seating.seated.argmax(axis=1).tolist() == [9, 9, 9, 14]


def test_in_a_pair_the_wearers_side_is_seated():
    seating = seat_people(turns("ABC"), [], {"B", "C"}, "pair", 20)
    assert [span.speaker for span in seating.speech] == ["0", "1", "2"]
    assert seat_people(turns("ABC"), [], {"A"}, "pair", 20) is None
    assert seat_people(turns("ABAB"), [], {"A"}, "group", 20) is None


@given(st.integers(0, 500), st.integers(60, 280))
def test_the_future_moves_nobody(seed, rows):
    spans, words = conversation(seed, speakers="ABCDEFG")
    cutoff = 200 * rows
    earlier = [s._replace(end_ms=min(s.end_ms, cutoff + 1)) for s in spans if s.start_ms <= cutoff]
    known = [word for word in words if word.row < rows]
    whole = seat_people(spans, words, {"A"}, "group", 300)
    cut = seat_people(earlier, known, {"A"}, "group", rows)
    assert len(whole.seated) <= SEATS
    if cut is None:
        assert not whole.seated[:, :rows].any()
        return
    assert [s[:2] for s in cut.speech] == [s[:2] for s in whole.speech[: len(earlier)]]
    assert cut.words == whole.words[: len(known)]
    assert np.array_equal(cut.seated, whole.seated[: len(cut.seated), :rows])
    assert not whole.seated[len(cut.seated) :, :rows].any()
