import pytest

from floorcast.report import verdicts


def test_a_gain_over_every_control_is_supported(results):
    found = results({"frozen": 1, "fused": 2, "control": 1.1}, study="stage-one")
    verdict, difference = verdicts.conclude(found), found.difference("fused", "control")
    assert verdict.supported
    assert difference.value == pytest.approx(found.mean("fused") - found.mean("control"))
    assert f"fused is ahead of control in mean mAP: {difference.value:+.2f}" in verdict.sentence


@pytest.mark.parametrize(
    ("skills", "settings", "reason"),
    [
        ({"frozen": 1, "fused": 2, "control": 2}, {}, "cannot be told from control"),
        ({"fused": 2, "control": 1, "mismatched": 3}, {}, "is behind mismatched"),
        ({"fused": {0: 3, 1: 0.9}, "control": 1}, {}, "the seeds disagree"),
        ({"frozen": 1, "fused": 2}, {}, "needs control"),
        ({"fused": 2, "control": 1}, {"seeds": [0]}, "One seed is a screen"),
        ({"fused": 2, "control": 1}, {"train_on": ["train", "select"]}, "trained on select"),
    ],
)
def test_anything_less_claims_no_gain(results, skills, settings, reason):
    verdict = verdicts.conclude(results(skills, study="stage-one", **settings))
    assert not verdict.supported
    assert verdict.sentence.startswith("No gain is claimed")
    assert reason in verdict.sentence
