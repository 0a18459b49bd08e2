import itertools
import math

import numpy as np
import pytest

from floorcast.errors import FloorcastError
from floorcast.metrics.cut_offs import Scores, sweep


def made_up(seed, count=14):
    rng = np.random.default_rng(seed)
    lengths = [math.inf if index % 2 else rng.uniform(0.1, 2) for index in range(count)]
    answers = [
        [(t, round(rng.normal(math.isinf(length)))) for t in (0.13, 0.33, 0.71) if t < length]
        for length in lengths
    ]
    return lengths, answers


def by_hand(lengths, answers, threshold, action_delay, timeout):
    delays, cut = [], []
    for length, own in zip(lengths, answers, strict=True):
        reached = next((t for t, score in own if score >= threshold), math.inf)
        fired = min(max(reached, action_delay), timeout)
        if math.isinf(length):
            delays.append(fired)
        elif 0.2 <= length <= 5:
            cut.append(fired < length)
    return sum(delays) / len(delays), 100 * sum(cut) / len(cut)


@pytest.mark.parametrize("seed", range(4))
def test_the_curve_is_the_best_of_policies_played_one_by_one(seed):
    lengths, answers = made_up(seed)
    curve = sweep(lengths, Scores.from_lists(answers))
    for delay, cut_offs, *policy in zip(*curve, strict=True):
        assert by_hand(lengths, answers, *policy) == pytest.approx((delay, cut_offs))
    peaks = {max(score for _, score in own) for own in answers[1::2]}
    for policy in itertools.product(peaks, np.arange(0, 1, 0.1), np.arange(1, 3, 0.25)):
        delay, cut_offs = by_hand(lengths, answers, *policy)
        assert curve.cut_offs_at(delay) <= cut_offs + 1e-9
        assert curve.delay_at(cut_offs + 1e-9) <= delay + 1e-9


def test_a_timer_cuts_off_the_holds_that_outlast_it():
    holds = [0.25, 0.3, 0.4, 0.5, 0.55, 0.6, 0.7, 0.8, 1.0, 1.6]
    uncounted = [0.1, 6]
    assert sweep([*holds, *uncounted, math.inf]).operating_points() == {
        "cut_off_percent_at_0.3_s": 80,
        "cut_off_percent_at_0.6_s": 40,
        "delay_s_at_5_percent": 1.6,
        "delay_s_at_10_percent": 1.0,
    }


def test_a_perfect_detector_needs_only_the_time_of_its_answer():
    scores = Scores.from_lists([[(0.2, 0.49)], [(0.2, 0.4901)], []])
    assert sweep([3, math.inf, 0.2], scores).delay_at(0) == pytest.approx(0.2)


def test_pauses_of_one_kind_are_refused():
    with pytest.raises(FloorcastError, match="one turn end and one hold"):
        sweep([0.5, 1])
