import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from floorcast.timeline.rows import Labels, Span, Word, covered
from floorcast.timeline.windows import CENSORED, COMPETING, EVENT, NONE, find_windows


def labels(text):
    """`.` nobody, `w` the wearer, `o` others, `b` both; `|` is a recording gap."""
    rows = np.array(list(text.replace("|", "")))
    stretch = np.concatenate([[i] * len(part) for i, part in enumerate(text.split("|"))])
    wearer, others = np.isin(rows, ["w", "b"]), np.isin(rows, ["o", "b"])
    return Labels(wearer, others, stretch, np.zeros(len(rows), bool))


def windows(text, kind):
    found = find_windows(labels(text), kind)
    return list(zip(found.start, found.length, found.outcome, strict=True))


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12)), max_size=8))
def test_speech_covers_the_rows_whose_cutoff_it_holds(raw):
    spans = [Span("A", 100 * start, 100 * (start + length)) for start, length in raw]
    expected = [any(s.start_ms <= 200 * (t + 1) < s.end_ms for s in spans) for t in range(15)]
    assert covered(spans, 15).tolist() == expected


def test_a_word_is_known_at_the_first_cutoff_300_ms_after_it():
    assert [Word("A", "so", 0, end).row for end in (100, 101, 300, 301)] == [1, 2, 2, 3]


def test_the_wearer_wins_an_overlap_and_the_future_stops_at_a_gap():
    classes, same_stretch = labels(".wb|o").future()
    assert classes[0, :3].tolist() == [1, 1, 2]
    assert same_stretch.sum(axis=1).tolist() == [2, 1, 0, 0]


def test_entry_windows():
    assert windows("o..wo.oo...b", "entry") == [(1, 2, EVENT), (5, 1, COMPETING), (8, 3, COMPETING)]
    assert windows("w..o", "entry") == []
    assert windows("o" + "." * 10 + "w", "entry") == [(1, 10, EVENT)]
    assert windows("o" + "." * 11 + "w", "entry") == [(1, 10, NONE)]


def test_yield_windows():
    assert windows("wbbowbwb.", "yield") == [(1, 2, EVENT), (5, 1, COMPETING), (7, 1, COMPETING)]
    assert windows("obw", "yield") == []


def test_gaps_and_the_end_censor():
    assert windows("o..|wo|..wo" + "." * 10, "entry") == [(1, 2, CENSORED), (9, 10, CENSORED)]
