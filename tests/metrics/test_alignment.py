import itertools

import numpy as np
import pytest

from floorcast.metrics.alignment import misalignment
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import cutoffs_s
from tests.factories import recording

FADING = np.linspace(1, 0.2, 10)[:, None]


def system(kind, seed):
    talk, rng = recording("talk", "select", seed, 300), np.random.default_rng(seed)
    labels = talk.labels(talk.views[0])
    now = np.eye(3)[labels.classes][:, None]
    known = {
        "follows": 3 * now,
        "lags": 1.2 * now + 1.8 * np.roll(now, 1, axis=0),
        "foresees": 2 * np.eye(3)[labels.future()[0]],
        "guesses": 0 * now,
    }[kind]
    odds = np.exp(FADING * known + 0.7 * rng.normal(size=(len(labels), 10, 3)))
    return labels, odds / odds.sum(axis=-1, keepdims=True)


def suspicion(labels, probs):
    rows = len(probs)
    extras = {"valid": np.ones(rows, bool)}
    forecast = Forecast(cutoffs_s(rows), np.zeros((rows, 2)), probs, extras=extras)
    return misalignment([labels], [forecast])


@pytest.mark.parametrize("kind", ["follows", "lags", "foresees", "guesses"])
def test_aligned_forecasts_pass(kind):
    assert [suspicion(*system(kind, seed)) for seed in range(10)] == [""] * 10


def test_constant_forecasts_pass():
    labels, probs = system("guesses", 0)
    assert suspicion(labels, np.broadcast_to([0.1, 0.2, 0.7], probs.shape)) == ""


@pytest.mark.parametrize("kind", ["follows", "foresees"])
@pytest.mark.parametrize(
    ("rows", "said"),
    [(-1, "a row: they come early"), (1, "a row: they come late"), (2, "2 rows: they come late")],
)
def test_a_shift_is_found(kind, rows, said):
    for seed in range(5):
        labels, probs = system(kind, seed)
        assert said in suspicion(labels, np.roll(probs, rows, axis=0))


@pytest.mark.parametrize("kind", ["follows", "lags", "foresees"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
def test_another_class_order_is_named(kind, order):
    labels, probs = system(kind, 0)
    names = ", ".join(np.array(["background", "wearer", "others"])[list(order)])
    assert f"order: {names}, in place" in suspicion(labels, probs[..., list(order)])
