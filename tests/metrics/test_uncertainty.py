import numpy as np
import pytest
from lifelines import AalenJohansenFitter
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from floorcast.errors import FloorcastError
from floorcast.metrics.bootstrap import Bootstrap, Estimate, interval
from floorcast.metrics.curves import Curve, centred
from floorcast.metrics.reference import Pool
from floorcast.metrics.survival import brier, cumulative_incidence, reliability
from floorcast.timeline.windows import CENSORED, COMPETING, EVENT, NONE, Windows
from tests.metrics.cases import written

EVENT_HAZARD, COMPETING_HAZARD = 0.08, 0.12
ENDED = 1 - (1 - EVENT_HAZARD - COMPETING_HAZARD) ** np.arange(1, 11)
TRUE_INCIDENCE = np.outer([0.4, 0.6], ENDED)


def simulate(rng, count, censoring, event_share=0.4):
    ends = rng.geometric(EVENT_HAZARD + COMPETING_HAZARD, count)
    lost = rng.geometric(censoring, count) if censoring else np.full(count, 99)
    outcome = np.where(rng.random(count) < event_share, EVENT, COMPETING)
    outcome = np.where(lost <= ends, CENSORED, outcome)
    length = np.minimum(ends, lost)
    return Windows(np.arange(count), np.minimum(length, 10), np.where(length > 10, NONE, outcome))


def incidence(windows):
    return cumulative_incidence(windows, np.zeros(len(windows), int), Bootstrap(1, 0))[0]


@pytest.mark.filterwarnings("ignore")
def test_incidence_agrees_with_lifelines():
    windows = simulate(np.random.default_rng(0), 400, 0.1)
    # lifelines jitters ties, so it is told that those lost after a step were at risk during it.
    ended = np.isin(windows.outcome, (EVENT, COMPETING))
    durations = np.where(ended, windows.length, windows.length + (windows.outcome == NONE) - 0.5)
    for outcome in (EVENT, COMPETING):
        fitted = AalenJohansenFitter(calculate_variance=False, seed=0)
        curve = fitted.fit(
            durations, (windows.outcome + 1) * ended, outcome + 1
        ).cumulative_density_
        expected = [curve[curve.index < step + 0.25].iloc[-1, 0] for step in range(1, 11)]
        assert incidence(windows)[outcome] == pytest.approx(expected, abs=1e-9)


def test_censoring_biases_neither_incidence_nor_brier_nor_reliability():
    rng = np.random.default_rng(1)
    plain, censored = simulate(rng, 200_000, 0), simulate(rng, 200_000, 0.15)
    assert incidence(censored) == pytest.approx(TRUE_INCIDENCE, abs=0.005)
    naive = np.mean(censored.outcome[censored.outcome != CENSORED] == EVENT)
    assert abs(naive - TRUE_INCIDENCE[0, -1]) > 0.02
    true_forecast = np.tile(TRUE_INCIDENCE[0, ::-1], (200_000, 1))
    assert brier(censored, true_forecast) == pytest.approx(brier(plain, true_forecast), abs=0.002)
    bins = reliability(censored, true_forecast)
    assert bins["observed"] == pytest.approx(bins["forecast"], abs=0.01)


@pytest.mark.parametrize("units", [4, 12, 40])
def test_intervals_cover_the_truth_when_recordings_differ(units):
    rng, bootstrap, covered = np.random.default_rng(2), Bootstrap(units), []
    unit = np.repeat(np.arange(units), 50)
    for _ in range(400):
        windows = simulate(rng, len(unit), 0.05, rng.uniform(0.25, 0.55, units)[unit])
        draws = cumulative_incidence(windows, unit, bootstrap)[:, EVENT, -1]
        low, high = interval(draws, units, len(windows), (0, 1))
        covered.append(low <= TRUE_INCIDENCE[EVENT, -1] <= high)
    assert 0.90 <= np.mean(covered) <= 0.98


def rate(hits, bootstrap):
    """`hits` is [units, windows]."""
    unit = np.repeat(np.arange(len(hits)), hits.shape[1])
    return Estimate(100 * bootstrap.share(unit, hits.ravel())[None], len(hits), "", hits.size)


@pytest.mark.parametrize("units", [2, 3, 5, 30])
def test_intervals_are_possible_and_end_at_the_estimate_only_on_a_bound(units):
    rng, bootstrap, checked = np.random.default_rng(5), Bootstrap(units), 0
    for _ in range(100):
        chances = rng.beta(0.3, 0.3, (2, 1, 1)) ** rng.uniform(0.2, 3, (2, units, 1))
        first, second = (rate(hits, bootstrap) for hits in rng.random((2, units, 12)) < chances)
        for found, least in [(first, 0), (first - second, -100)]:
            if np.isfinite(found.low):
                checked += 1
                assert least <= found.low < found.value or found.low == found.value == least
                assert found.value < found.high <= 100 or found.high == found.value == 100
    assert checked > 170


def test_what_never_happened_gets_wilsons_interval():
    never, always = (rate(np.full((6, 5), hit), Bootstrap(6)) for hit in (False, True))
    end = 100 * binomtest(0, 30).proportion_ci(method="wilson").high
    assert (never.low, never.high) == pytest.approx((0, end), abs=0.001)
    assert (always.low, always.high) == pytest.approx((100 - end, 100), abs=0.001)
    assert ((never - never).low, (never - never).high) == pytest.approx((-end, end), abs=0.001)


def test_a_value_on_a_bound_whose_resamples_leave_it_gets_a_short_interval():
    draws = np.append(0, np.random.default_rng(7).poisson(0.3, 1000))
    low, high = interval(draws, 40, 100)
    assert low == 0
    assert np.quantile(draws, 0.975) <= high < 6


def test_windows_that_all_lie_in_one_unit_give_no_interval():
    draws = 100 * Bootstrap(5).share(np.zeros(20, int), np.arange(20) < 8)
    assert np.isnan(interval(draws, 5, 20)).all()


@pytest.mark.parametrize("units", [4, 12, 40])
def test_intervals_cover_a_rare_rate_and_a_paired_difference(units):
    rng, bootstrap, covered = np.random.default_rng(6), Bootstrap(units), []
    for _ in range(300):
        chance = rng.random((units, 15)) / rng.uniform(0.5, 1.5, (units, 1))
        rare, common = rate(chance < 0.02, bootstrap), rate(chance < 0.3, bootstrap)
        gap = common - rare
        covered.append([rare.low <= 2 <= rare.high, gap.low <= 28 <= gap.high])
    assert (np.mean(covered, axis=0) >= 0.90).all()


@pytest.mark.parametrize(("count", "tolerance"), [(600, 1e-9), (30_000, 0.02)])
def test_resampled_curves_match_resampling_the_rows(count, tolerance):
    rng, bootstrap = np.random.default_rng(3), Bootstrap(12, 10)
    unit, positive = rng.integers(0, 12, count), rng.random(count) < 0.3
    score = rng.normal(positive * (1 + unit / 12)).round(3)
    exact_ap = [
        100 * average_precision_score(positive, score, sample_weight=w[unit])
        for w in bootstrap.weights
    ]
    curves = Curve.resampled(positive, score, unit, bootstrap, corners=False)
    found = centred(100 * curves.average_precision(), exact_ap[0])
    assert found == pytest.approx(exact_ap, abs=tolerance)
    repeats = [np.repeat(np.arange(count), w[unit].astype(int)) for w in bootstrap.weights]
    exact_rate = [Curve.of(positive[rows], score[rows]).false_rate_at(50) for rows in repeats]
    curves = Curve.resampled(positive, score, unit, bootstrap, corners=True)
    assert curves.false_rate_at(50) == pytest.approx(np.array(exact_rate), abs=5 * tolerance)


def test_views_of_a_recording_share_their_units():
    minutes = written("." * 640)
    few = Pool([minutes] * 3, ["a", "b", "a"])
    assert (few.unit_kind, few.units) == ("blocks", 4)
    assert few.unit[[0, 299, 300, 639, 640, 1280, 1919]].tolist() == [0, 0, 1, 1, 2, 0, 1]
    many = Pool([minutes] * 20, list("abcdefghij" * 2))
    assert (many.unit_kind, many.units) == ("recordings", 10)


def test_pairing_removes_what_two_estimates_share():
    shared, own = np.random.default_rng(4).normal([[60], [0]], [[5], [1e-8]], (2, 1001))[:, None]
    better = Estimate(shared + own + np.array([[3], [-1]]), 20, "rows")
    worse = Estimate(np.vstack([shared, shared]), 20, "rows")
    gain = better - worse
    assert (gain.value, gain.low, gain.high) == pytest.approx((1, 1, 1))
    assert (gain.sign, gain.seeds_agree) == (1, False)
    assert (gain / Estimate(np.full((2, 1001), 4.0), 20, "rows")).value == pytest.approx(0.25)
    assert Estimate(shared, 1).sign == 0
    with pytest.raises(FloorcastError, match="not paired"):
        better - Estimate(worse.draws, 20, "other rows")
