import numpy as np
import pytest

from floorcast.errors import FloorcastError
from floorcast.metrics.evaluate import evaluate
from tests.metrics.cases import random_forecast, random_labels

LABELS = random_labels(np.random.default_rng(0), 300)
FORECAST = random_forecast(np.random.default_rng(1), LABELS)
SPEAKING = np.column_stack([LABELS.wearer, LABELS.others])


@pytest.mark.parametrize("timeline", ["causal-valid", "Full", ""])
def test_a_misspelt_timeline_is_refused(timeline):
    with pytest.raises(FloorcastError, match="full, causal_valid"):
        evaluate([LABELS], [FORECAST], timeline)


def test_plain_arrays_score_as_the_objects_do():
    expected = pytest.approx(evaluate([LABELS], [FORECAST]), nan_ok=True)
    assert evaluate(LABELS, FORECAST) == expected
    assert evaluate(SPEAKING, FORECAST.probs) == expected
    assert evaluate([SPEAKING], [FORECAST.probs]) == expected
    assert evaluate(SPEAKING[None], FORECAST.probs[None]) == expected
    assert evaluate(SPEAKING.tolist(), FORECAST.probs.tolist()) == expected


@pytest.mark.parametrize("classes", [LABELS.classes, np.eye(3)[LABELS.classes]])
def test_classes_hide_overlap_and_so_give_no_yield_figures(classes):
    found = evaluate(classes, FORECAST.probs)
    assert found["map", "mean"] == evaluate(LABELS, FORECAST)["map", "mean"]
    assert not [metric for metric, _ in found if "yield" in metric]


@pytest.mark.parametrize(
    ("labels", "forecasts", "cause"),
    [
        (LABELS.classes + 1, FORECAST.probs, "labels must be"),
        (LABELS.wearer, FORECAST.probs, "labels must be"),
        (SPEAKING * 0.7, FORECAST.probs, "labels must be"),
        (SPEAKING, FORECAST.probs[:, 0], r"not \[300, 3\]"),
        (SPEAKING, np.log(FORECAST.probs), "logits"),
        (SPEAKING, FORECAST.probs * np.nan, "NaN"),
        (SPEAKING[1:], FORECAST.probs, "as many rows"),
        ([], [], "as many rows"),
    ],
)
def test_arrays_that_mean_something_else_are_refused(labels, forecasts, cause):
    with pytest.raises(FloorcastError, match=cause):
        evaluate(labels, forecasts)
