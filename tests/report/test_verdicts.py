import dataclasses

import pytest

from floorcast.formats.files import write_json
from floorcast.report import verdicts
from floorcast.report.results import Results
from floorcast.store.seal import freeze
from floorcast.store.store import Store
from floorcast.timeline.rows import Span
from tests.report.runs import make_run, make_store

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


@pytest.fixture
def tested(tmp_path):
    """Made-up forecasts on a test split, with backchannels so that a yield can be false."""

    def make(skills, frozen=True):
        def change(talk):
            turns = [s for s in talk.speech if s.speaker == "A" and s.end_ms - s.start_ms > 1500]
            nods = [Span("B", turn.start_ms + 700, turn.start_ms + 1000) for turn in turns]
            split = "test" if talk.split == "select" else talk.split
            return dataclasses.replace(talk, split=split, speech=[*talk.speech, *nods])

        opened = Store(make_store(tmp_path / "store", change=change).path, sealed=False)
        splits = ("calibration", "test")
        run = make_run(tmp_path / "tested", opened, skills, splits=splits, study="track-controls")
        if frozen:
            write_json(run.path / "provenance.json", {})
            freeze(run)
        return verdicts.conclude(Results(run))

    return make


@pytest.mark.parametrize(
    ("skills", "supported"),
    [
        ({"tracks": (4, 4, 0.5)} | CONTROLS, True),
        ({"tracks": (4, 0.5, 0.5)} | CONTROLS, False),
        ({"tracks": 4} | CONTROLS | {"capacity-matched": (4, 0.5, 0.5)}, False),
        ({"tracks": (4, 4, -3)} | CONTROLS, False),
    ],
)
def test_continuity_needs_all_controls_beaten_and_no_harm_to_yield(tested, skills, supported):
    verdict = tested(skills)
    assert verdict.supported == supported
    assert ("inconclusive" in verdict.sentence) != supported


def test_continuity_is_only_screened_until_a_frozen_run_is_tested(results, tested):
    skills = {"tracks": 4} | CONTROLS
    on_select = verdicts.conclude(results(skills, study="track-controls"))
    for verdict in (on_select, tested(skills, frozen=False)):
        assert not verdict.supported
        assert "only a screen" in verdict.sentence
        assert "tracks is ahead of no-id in mean mAP" in verdict.sentence


@pytest.mark.parametrize(("visibility", "supported"), [(1, True), (3, False)])
def test_the_oracle_must_beat_visibility_alone(results, visibility, supported):
    skills = {"audio": 1, "delayed": 1, "visibility-only": visibility, "aggregate-visible": 3}
    assert verdicts.conclude(results(skills, study="oracle-screen")).supported == supported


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
