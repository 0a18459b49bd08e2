import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floorcast import FloorcastError
from floorcast.runtime.policy import Policy
from floorcast.runtime.presets import PRESETS
from floorcast.runtime.states import TRANSITIONS
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Span, covered, cutoffs_s


def scripted(others=(), wearer=(), enter=0.0, yield_=0.0, seconds=12):
    """Rows for (start_s, end_s) spans."""
    rows = seconds * 5
    sides = [
        covered([Span("", round(a * 1000), round(b * 1000)) for a, b in spans], rows * 10, 20)
        for spans in (wearer, others)
    ]
    ticks = np.stack(sides, axis=-1).reshape(rows, 10, 2).astype(np.float32)
    scores = (np.broadcast_to(score, rows) for score in (enter, yield_))
    probs = np.full((rows, 10, 3), 1 / 3)
    return Forecast(cutoffs_s(rows), ticks[:, -1], probs, *scores, {"ticks": ticks})


def acts(rows, policy=None, **options):
    decisions = (policy or Policy()).decide(rows, **options)
    return [(d.action, d.time_s, d.reason) for d in decisions if d.action != "hold"]


def entry_time(enter, *preset, **changes):
    ((action, time_s, _),) = acts(scripted([(0, 2)], enter=enter), Policy(*preset, **changes))
    assert action == "enter"
    return time_s


def test_the_less_sure_the_longer_it_waits_but_never_past_the_bound():
    settings = dict(enter_threshold=0.8, min_wait_s=0.3, max_wait_s=1.9)
    times = [entry_time(enter, **settings) for enter in (0.9, 0.6, 0.2, 0)]
    assert times == [2.4, 2.8, 3.6, 4.0]


def test_a_forecast_that_sinks_with_the_silence_does_not_put_the_answer_off():
    sinking = np.where(cutoffs_s(60) < 2.7, 0.25, 0)
    assert entry_time(sinking) == entry_time(0.25)


def test_forecasts_that_sink_over_a_call_do_not_keep_the_answers_late():
    turns = [(5 * turn, 5 * turn + 2) for turn in range(16)]
    found = acts(scripted(turns, enter=0.1, seconds=80))
    delays_s = [round(time_s % 5 - 2, 1) for action, time_s, _ in found if action == "enter"]
    assert delays_s == sorted(delays_s, reverse=True)
    assert delays_s[-1] < 1 < 2 < delays_s[0]


def test_the_presets_wait_in_order():
    times = [entry_time(0.5, name) for name in ("eager", "balanced", "patient", "dictation")]
    assert times == sorted(set(times))


def test_it_waits_through_a_pause_and_ignores_a_click():
    assert [a[0] for a in acts(scripted([(0, 2), (2.9, 4)], enter=0.1))] == ["enter"]
    assert acts(scripted([(1, 1.05)], enter=1)) == []
    assert acts(scripted([(0, 2), (2.1, 2.14)], enter=1)) == acts(scripted([(0, 2)], enter=1))


def test_patience_changes_in_mid_pause():
    rows, policy = scripted([(0, 2)], enter=0.9), Policy()
    assert acts(rows[:10], policy) == []
    policy.configure("dictation")
    assert acts(rows[10:18], policy) == []
    policy.configure("balanced")
    assert acts(rows[18:], policy)[0][:2] == ("enter", 3.8)


def test_it_talks_through_backchannels_and_owes_them_no_answer():
    assert acts(scripted([(1, 1.5), (3.05, 3.45)], [(0, 6)], enter=1, yield_=0.3)) == []


@pytest.mark.parametrize("wearer", [[(0, 3.9)], [(0, 2.9), (3.6, 3.9)]], ids=["speech", "pause"])
def test_it_yields_to_a_takeover_and_then_answers_it(wearer):
    stop, answer = acts(scripted([(3, 3.3), (3.45, 6)], wearer, enter=1), Policy(max_overlap_s=0.7))
    assert stop == ("yield", 3.8, "overlap")
    assert answer[:2] == ("enter", 6.4)


def test_a_sure_forecast_yields_sooner():
    assert acts(scripted([(3, 6)], [(0, 3.5)], yield_=0.99))[0] == ("yield", 3.6, "forecast")
    assert acts(scripted([(3, 6)], [(0, 3.7)], yield_=0.01))[0][1] > 3.6


def test_it_repeats_a_yield_that_was_ignored():
    assert [a[0] for a in acts(scripted([(2, 4)], [(0, 6)]))] == ["yield", "yield"]


def test_a_caller_who_goes_on_cancels_the_answer_being_prepared():
    found = acts(scripted([(0, 2), (3, 5)], enter=1))
    assert found == [
        ("enter", 2.4, "forecast"),
        ("yield", 3.2, "resumed"),
        ("enter", 5.4, "forecast"),
    ]


@pytest.mark.parametrize("reply", [(3.2, 3.5), (2.6, 2.9)], ids=["after", "overlapping"])
def test_a_short_reply_at_the_wearers_end_is_answered(reply):
    assert [a[:2] for a in acts(scripted([reply], [(0, 3)], enter=1))] == [("enter", 3.8)]


def test_a_long_pause_of_its_own_is_kept_when_the_agent_says_so():
    rows = scripted([(3.2, 3.5)], [(0, 3), (5, 12)], enter=1)
    assert acts(rows, speaking=True) == []
    assert acts(rows)[0][0] == "enter"


@pytest.mark.parametrize(
    ("others", "text", "stops"),
    [([(2, 2.3)], "Stop!", True), ([(2, 2.3)], "Mm-hm, okay.", False), ([], "Stop!", True)],
)
def test_words_make_a_short_overlap_an_interruption(others, text, stops):
    rows, policy = scripted(others, [(0, 6)]), Policy()
    assert acts(rows[:14], policy) == []
    policy.push_words(text)
    assert acts(rows[14:], policy) == [("yield", 3.0, "words")] * stops


def test_in_a_meeting_it_speaks_only_when_sure_or_addressed():
    rows, policy = scripted([(0, 2), (6, 8)], enter=0.1), Policy("meeting")
    assert acts(rows[:38], policy) == []
    policy.addressed()
    assert acts(rows[38:], policy) == [("enter", 9.0, "addressed")]
    assert len(acts(scripted([(0, 2)], enter=0.95), Policy("meeting"))) == 1


def test_who_opens_and_what_follows_no_reply():
    assert acts(scripted(enter=1)) == []
    found = acts(scripted(wearer=[(2, 4)]), Policy(open_after_s=1, prompt_after_s=5))
    assert found == [("enter", 1.0, "opening"), ("enter", 9.0, "prompt")]
    assert acts(scripted([(0.5, 2)], enter=1), Policy(open_after_s=1))[0][1:] == (2.4, "forecast")


def test_another_detector_can_hold_the_floor_for_others():
    rows, policy = scripted(enter=1), Policy()
    policy.concede(np.inf)
    assert acts(rows[:20], policy) == []
    policy.concede(4.0)
    assert acts(rows[20:], policy)[0][:2] == ("enter", 4.4)


def test_rows_without_ticks_will_do():
    rows = scripted([(0, 2.1)], enter=1)
    del rows.extras["ticks"]
    assert [a[:2] for a in acts(rows)] == [("enter", 2.4)]


spans = st.lists(st.tuples(st.floats(0, 6), st.floats(0.02, 2)), max_size=4).map(
    lambda pairs: [(start, start + length) for start, length in pairs]
)


@given(spans, spans, st.sampled_from(list(PRESETS)), st.integers(0, 60), st.integers(0, 99))
def test_decisions_are_causal_bounded_and_the_same_in_any_chunks(others, wearer, preset, cut, seed):
    rows = scripted(others, wearer, *np.random.default_rng(seed).random((2, 60)), seconds=12)
    whole, policy = Policy(preset).decide(rows), Policy(preset)
    assert policy.decide(rows[:cut]) == whole[:cut]
    assert policy.decide(rows[cut:]) == whole[cut:]
    assert all(d.action != "enter" or not now.any() for d, now in zip(whole, rows.now, strict=True))
    assert preset == "meeting" or not policy.owes_answer


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"preset": "hasty"}, "choose from balanced"),
        ({"max_wait": 3}, "no such setting"),
        ({"enter_threshold": 50}, "enter_threshold"),
        ({"min_wait_s": 9}, "below min_wait_s"),
    ],
)
def test_a_bad_setting_changes_nothing(settings, cause):
    policy = Policy("eager")
    with pytest.raises(FloorcastError, match=cause):
        policy.configure(**settings)
    assert policy.settings == Policy("eager").settings


def test_rows_that_it_cannot_use_are_refused():
    rows, policy = scripted([(0, 2)]), Policy()
    first = policy.decide(rows)
    with pytest.raises(FloorcastError, match="reset"):
        policy.decide(rows)
    policy.reset()
    assert policy.decide(rows) == first
    with pytest.raises(FloorcastError, match="`enter`"):
        Policy().decide(Forecast(rows.time_s, rows.now, rows.probs))


def test_the_docs_draw_every_transition_and_list_every_preset():
    page = (Path(__file__).parents[2] / "docs/policy.md").read_text()
    drawn = {
        (first, event.replace(" ", "_"), second)
        for first, second, events in re.findall(r"(\w+) --> (\w+): (.*)", page)
        for event in events.split(", ")
    }
    assert drawn == {(a, event, b) for a, own in TRANSITIONS.items() for event, b in own.items()}
    columns = re.findall(r"`(\w+)`", re.search(r"\| Preset \|.*", page)[0])
    for name, settings in PRESETS.items():
        cells = ["none" if settings[key] is None else f"{settings[key]:g}" for key in columns]
        assert f"| `{name}` | {' | '.join(cells)} |" in page
