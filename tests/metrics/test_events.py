"""Cases small enough to work out on paper."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from floorcast.metrics.curves import Curve
from floorcast.metrics.decisions import entries_over_speech
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.protocol import PROTOCOL
from floorcast.metrics.thresholds import Fitted
from tests.metrics.cases import figures, scored, written

# Events peak at 9, 6, 6 and 2; competing windows at 7, 6, 3, 1 and 1. Then none, and two censored.
ROWS = "o..w o.w o..w o.w  o.o o..b o.o o.o o.o  o...........  o..| o."
PEAK = "0390 060 0610 020  070 0260 030 010 010  000000000089  099  09"
AT_SIX = {"entry": Fitted(thresholds={"six": 0.6}, rule="-wearer_unchanged_rows")}


def test_windows_are_counted_by_outcome():
    found = figures(written(ROWS), scored(PEAK))
    counts = [found[f"entry_windows_{name}"] for name in ("event", "competing", "none", "censored")]
    assert counts == [4, 5, 1, 2]


def test_the_curve_is_interpolated_through_a_tie():
    found = figures(written(ROWS), scored(PEAK))
    # Above 6: recall 25, false 20. At 6: recall 75, false 40. Recall 80 needs the event at 2.
    assert found["false_entry_at_50"] == pytest.approx(30)
    assert found["false_entry_at_80"] == pytest.approx(60)
    assert found["false_entry_at_50_with_none"] == pytest.approx(100 * 2.5 / 6)
    assert (found["baseline_coin_false_entry_at_50"], found["baseline_coin_false_entry_at_80"]) == (
        50,
        80,
    )
    assert found["baseline_timer_false_entry_at_50"] == pytest.approx(20)


def test_a_given_threshold_is_applied_unchanged():
    found = figures(written(ROWS), scored(PEAK), AT_SIX)
    assert found["entry_recall_for_six"] == 75
    assert found["entry_false_rate_for_six"] == 40
    assert found["entry_false_rate_with_none_for_six"] == 50
    assert found["entry_false_per_hour_for_six"] == pytest.approx(2 * 18_000 / len(written(ROWS)))
    assert found["entry_delay_s_for_six"] == pytest.approx(0.2 / 3)


def test_thresholds_reach_the_recall_and_keep_to_the_false_rate():
    found = figures(written(ROWS), scored(PEAK))
    targets = ("recall_50", "recall_80", "false_10")
    assert [found[f"entry_threshold_for_{t}_in_sample"] for t in targets] == [0.6, 0.2, 0.9]
    assert [found[f"entry_recall_for_{t}_in_sample"] for t in targets] == [75, 100, 25]


def test_incidence_and_brier_on_paper():
    found = figures(written("o.w o..w o..o o..| oo"), scored("080 0460 0220 099 00"))
    # Step 1: four at risk, one event. Step 2: one is lost unseen, so two at risk, and both end.
    assert found["entry_incidence_event@0.2"] == 25
    assert found["entry_incidence_event@2.0"] == 25 + 75 / 2
    assert found["entry_incidence_competing@2.0"] == 75 / 2
    # A window of two rows is seen to its end two times in three, so its rows weigh 3/2.
    errors = 0.2**2 + 1.5 * (0.6**2 + 0.4**2 + 0.2**2 + 0.2**2)
    assert found["entry_brier"] == pytest.approx(errors / 7)


def test_yield_mirrors_entry_and_needs_overlap():
    labels, forecast = written("wbbo wbw wb. wbo"), scored("0280 050 090 030")
    found = figures(labels, forecast)
    assert (found["yield_windows_event"], found["yield_windows_competing"]) == (2, 2)
    assert (found["false_yield_at_50"], found["false_yield_at_80"]) == (50, 100)
    one_hot = figures(dataclasses.replace(labels, overlap_known=False), forecast)
    assert not any("yield" in metric for metric in one_hot)


@pytest.mark.parametrize("rows", ["w", "wwww", "o.o o.o", "o.w o.w", "o..|..w"])
@pytest.mark.filterwarnings("error")
def test_without_both_outcomes_rates_are_undefined_and_nothing_is_fitted(rows):
    labels = written(rows)
    found = figures(labels, scored("5" * len(labels)))
    assert np.isnan(found["false_entry_at_50"])
    assert not any("threshold" in metric for metric in found)


def test_a_missing_input_censors_a_window():
    usable = np.array([digit == "1" for digit in "1101" + "101" + "111"])
    found = figures(written("o..w o.w o.w"), scored("0" * 10), usable=usable)
    assert (found["entry_windows_censored"], found["entry_windows_event"]) == (1, 1)


def test_starts_in_overlap_or_after_a_long_silence_are_uncovered():
    labels = written("o.w ob o............w o.b |w")
    assert figures(labels, scored("0" * len(labels)))["uncovered_starts"] == 50


def test_entries_over_speech_are_excused_by_a_real_start():
    labels = written("oooooooooooo w ............ oo .......... |oooooooooooo")
    counts = [entries_over_speech(labels, np.array([row])) for row in (1, 2, 14, 24, 27, 45)]
    assert counts == [1, 0, 0, 1, 0, 0]


def test_an_annotation_marks_the_open_window_or_the_next_within_a_second():
    labels = written("ooooooo..w oooooooo.o o.w")
    forecast = scored("0" * len(labels))

    def marked(*rows):
        found = figures(labels, forecast, opportunities={"entry": np.array(rows)})
        return [found[f"opportunity_entry_windows_{name}"] for name in ("event", "competing")]

    assert [marked(1), marked(2, 8), marked(9), marked(13, 21)] == [[0, 0], [1, 0], [0, 0], [1, 1]]


def test_the_rule_on_ten_horizons():
    probs = np.tile([0.5, 0.2, 0.3], (1, 10, 1))
    scores = event_scores(dataclasses.replace(scored("0"), probs=probs, enter=None, yield_=None))
    assert scores["entry"] == pytest.approx([0.4 * (1 - 0.5**10)])
    assert scores["yield"] == pytest.approx([0.3])


@given(st.integers(0, 999), st.sampled_from([0, 1, 6]), st.integers(1, 99))
def test_the_false_rate_lies_on_scikit_learns_curve(seed, decimals, recall):
    rng = np.random.default_rng(seed)
    event = rng.permutation(np.arange(100) < 37)  # 37 is prime, so no recall falls on a corner
    score = rng.normal(event).round(decimals)
    false, true, _ = roc_curve(event, score, drop_intermediate=False)
    expected = 100 * np.interp(recall / 100, true, false)
    assert Curve.of(event, score).false_rate_at(recall) == pytest.approx(expected)


def test_a_change_of_the_protocol_is_deliberate():
    assert PROTOCOL == {"version": 1, "hash": "21459f6be4102ca6"}
