import dataclasses

import pytest

from floorcast.formats.files import write_json
from floorcast.report import verdicts
from floorcast.report.results import Results
from floorcast.store.seal import freeze
from floorcast.store.store import Store
from floorcast.studies.oracle.reports.track_controls import TRACK_CONTROLS
from floorcast.timeline.rows import Span
from tests.report.runs import make_run, make_store

CONTROLS = dict.fromkeys(TRACK_CONTROLS, 0.5)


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
