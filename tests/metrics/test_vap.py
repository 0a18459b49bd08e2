import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from floorcast.metrics.evaluate import evaluate
from floorcast.timeline.rows import Labels

# A letter a row: the wearer, others, both, or nobody.
TALK = "".join(
    [
        "w" * 20,
        "..",  # row 20: a shift
        "o" * 8,
        "...",  # row 30: a hold
        "o" * 22,
        "bb",  # row 55: the wearer's backchannel
        "o" * 3,
        "..",  # no event: the last second had an overlap
        "w" * 6,
        ".",  # too short a silence
        "o" * 6,
        "..",  # row 75: a shift
        "w" * 12,
    ]
)
LABELS = Labels.unbroken(*([letter in side for letter in TALK] for side in ("wb", "ob")))


def figures(wearer):
    probs = np.stack([0 * wearer, wearer, 1 - wearer], axis=-1)[:, None].repeat(10, axis=1)
    return {name: value for (name, _), value in evaluate(LABELS, probs).items()}


@pytest.mark.parametrize(
    ("at_20", "at_30", "at_75", "accuracy"),
    [(0, 0, 1, 100), (1, 0, 1, 75), (0, 1, 1, 50), (1, 1, 0, 0)],
)
def test_shifts_and_holds_are_judged_at_a_silences_first_row(at_20, at_30, at_75, accuracy):
    wearer = np.random.default_rng(0).random(len(TALK))
    wearer[[20, 30, 75]] = at_20, at_30, at_75
    assert figures(wearer)["vap_shift_hold_accuracy"] == accuracy


@pytest.mark.parametrize("seed", range(3))
def test_predictions_are_set_against_the_middle_of_long_turns(seed):
    wearer = np.random.default_rng(seed).random(len(TALK))
    found, middle = figures(wearer), wearer[27:45]  # others have the floor from row 22 to 54
    for name, before in [
        ("backchannel", wearer[53:55]),
        ("shift", [*(1 - wearer[18:20]), *wearer[73:75]]),
    ]:
        expected = roc_auc_score([1] * len(before) + [0] * len(middle), [*before, *middle])
        assert found[f"vap_{name}_prediction_auc"] == pytest.approx(100 * expected)
