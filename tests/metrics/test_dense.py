import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from floorcast.metrics.baselines import Persistence
from floorcast.metrics.dense import average_precision, dense_figures
from floorcast.metrics.evaluate import evaluate
from floorcast.metrics.reference import Pool, Reference
from tests.metrics.cases import random_forecast, random_labels, written


@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from([0, 1, 2, 9]))
def test_average_precision_is_scikit_learns(seed, count, decimals):
    rng = np.random.default_rng(seed)
    positive = np.append(rng.random(count) < rng.random(), True)
    score = rng.normal(positive).round(decimals).astype(rng.choice(["f4", "f8"]))
    expected = average_precision_score(positive, score)
    assert average_precision(positive, score) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("timeline", ["full", "causal_valid"])
def test_every_metric_matches_a_loop_over_pairs(timeline):
    rng = np.random.default_rng(1)
    views = [random_labels(rng, rows, gaps=3) for rows in (150, 7, 90)]
    probs = [random_forecast(rng, view, decimals=2).probs for view in views]
    masks = [rng.random((len(view), 10)) < (1 if timeline == "full" else 0.8) for view in views]
    reference = Reference(Pool(views), timeline, np.concatenate(masks))
    found = dense_figures(reference, np.concatenate(probs))
    means = []
    for k in range(10):
        pairs = [
            (view.wearer[t], view.classes[t + 1 + k], p[t, k])
            for view, p, mask in zip(views, probs, masks, strict=True)
            for t in range(len(view) - 10)
            if mask[t, k] and (timeline == "full" or view.stretch[t] == view.stretch[t + 1 + k])
        ]
        now, target, p = map(np.array, zip(*pairs, strict=True))
        by_class = [average_precision_score(target == c, p[:, c]) for c in range(3)]
        expected = {
            "map": np.mean(by_class),
            "ap_wearer": by_class[1],
            "onset_ap": average_precision_score(target[~now] == 1, p[~now, 1]),
            "offset_ap": average_precision_score(target[now] != 1, 1 - p[now, 1]),
        }
        horizon = f"{0.2 * (k + 1):.1f}"
        for metric, value in expected.items():
            assert found[metric, horizon].value == pytest.approx(100 * value, abs=1e-9)
        assert found["map", horizon].size == len(pairs)
        means.append(100 * expected["map"])
    assert found["map", "mean"].value == pytest.approx(np.mean(means), abs=1e-9)


def test_a_class_that_never_occurs_is_undefined_and_so_is_the_mean():
    labels = written("oo..ooo...oooo..oo..ooo")
    values = evaluate([labels], [random_forecast(np.random.default_rng(0), labels, skill=9)])
    assert values["ap_others", "mean"] == 100
    assert np.isnan([values[name, "mean"] for name in ("ap_wearer", "map", "offset_ap")]).all()


def test_persistence_counts_what_followed_each_state_within_a_stretch():
    table = Persistence.fit([written("wwwo.|w")])
    after_wearer, after_silence = table.forecast([True, False], [False, False]).probs
    assert after_wearer[0] == pytest.approx([0, 2 / 3, 1 / 3])
    assert after_wearer[2] == pytest.approx([1 / 2, 0, 1 / 2])
    assert after_silence[0] == pytest.approx([1 / 3] * 3)
