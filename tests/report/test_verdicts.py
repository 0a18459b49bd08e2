import pytest

from floorcast.report import verdicts
from floorcast.report.results import Results
from tests.report.runs import make_run

CONTROLS = dict.fromkeys(verdicts.TRACK_CONTROLS, 0.5)


@pytest.fixture
def results(tmp_path, store):
    return lambda skills, **settings: Results(make_run(tmp_path / "run", store, skills, **settings))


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


@pytest.mark.parametrize(
    ("skills", "supported"),
    [
        ({"tracks": 4} | CONTROLS, True),
        ({"tracks": (4, 0.5)} | CONTROLS, False),
        ({"tracks": 4} | CONTROLS | {"capacity-matched": (4, 0.5)}, False),
    ],
)
def test_continuity_needs_all_controls_beaten_in_both_metrics(results, skills, supported):
    verdict = verdicts.conclude(results(skills, study="track-controls"))
    assert verdict.supported == supported
    assert ("inconclusive" in verdict.sentence) != supported


def test_the_share_of_the_oracle_gap(results):
    found = results({"audio": 1, "learned": 1.5, "aggregate-visible": 2}, study="visible-speakers")
    audio, learned, oracle = (found.mean(name, horizon="0.2") for name in found.run.conditions)
    share = verdicts.oracle_gap_share(found, "learned")
    assert share.value == pytest.approx((learned - audio) / (oracle - audio))
    assert 0 < share.low < share.value < share.high < 1


def test_the_share_is_undefined_without_a_gap(results):
    found = results({"audio": 1, "learned": 1.5, "aggregate-visible": 1}, study="visible-speakers")
    assert verdicts.oracle_gap_share(found, "learned") is None


def test_without_a_study_each_comparison_is_judged_alone(results):
    found = results({"a": 2, "b": 1, "c": 2}, comparisons=[("a", "b"), ("a", "c")])
    assert verdicts.conclude(found).conclusion.endswith("a gain in mean mAP for a over b.")
