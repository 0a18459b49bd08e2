import dataclasses
import json

import numpy as np
import pytest

from floorcast.errors import FloorcastError
from floorcast.formats.tables import read_table
from floorcast.metrics.results import read_metrics, read_scores
from floorcast.store.recipe import ScoringOptions
from floorcast.store.store import Store
from floorcast.training.scoring import checked_scoring, score_run, select_map
from tests.factories import small_store
from tests.report.runs import make_run, make_store

SKILLS = {"good": 2.0, "poor": 0.5}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("scoring") / "store")


def line(run, metric, horizon="", **where):
    wanted = {"seed": 0, "split": "select", "timeline": "causal_valid", "condition": "good"} | where
    lines = [n for n in read_metrics(run.path / "metrics.csv") if n[4:6] == (metric, horizon)]
    (found,) = [n for n in lines if all(getattr(n, key) == value for key, value in wanted.items())]
    return found


def test_comparisons_are_paired_differences_of_the_lines(store, tmp_path):
    pairs = [("good", "poor"), ("poor", "twin")]
    run = make_run(tmp_path, store, SKILLS | {"twin": 0.5}, comparisons=pairs)
    scores = read_scores(run.path, "select")
    gain = scores.difference("good", "poor", "map", "mean")
    expected = [
        line(run, "map", "mean", seed=s).value
        - line(run, "map", "mean", seed=s, condition="poor").value
        for s in (0, 1)
    ]
    assert gain.per_seed == pytest.approx(expected)
    assert 0 < gain.low < gain.value < gain.high
    assert scores.difference("good", "poor", "false_entry_at_50").sign == -1
    assert not scores.difference("poor", "twin", "map", "0.2").resamples.any()
    table = read_table(run.path / "differences.csv", ["first"]).columns
    rows = {row[:6]: row[6:] for row in zip(*table.values(), strict=True)}
    written = rows["good", "poor", "select", "causal_valid", "map", "mean"]
    assert list(map(float, written[:3])) == pytest.approx([gain.value, gain.low, gain.high])
    assert json.loads(written[3]) == pytest.approx(expected, abs=1e-4)


def test_test_keeps_the_other_lines_and_fits_nothing(store, tmp_path):
    unsealed, pairs = Store(store.path, sealed=False), [("poor", "good")]
    splits = ("calibration", "select", "test")
    run = make_run(tmp_path, unsealed, SKILLS, splits=splits, comparisons=pairs, seeds=[0])
    files = [run.path / name for name in ("metrics.csv", "differences.csv")]
    before = [path.read_bytes() for path in files]
    score_run(run, unsealed, ["test"])
    assert [path.read_bytes() for path in files] == before
    path = run.folder(run.jobs[0]) / "thresholds.json"
    stored = json.loads(path.read_text())
    stored["modes"]["group"]["entry"]["thresholds"]["recall_50"] = 0.0
    path.write_text(json.dumps(stored))
    score_run(run, unsealed, ["test"])
    assert line(run, "entry_recall_for_recall_50", split="test").value == 100
    assert json.loads(path.read_text()) == stored


@pytest.mark.parametrize(
    ("settings", "on_calibration", "on_select"),
    [
        ({}, "in_sample seen_in_training", "seen_in_training"),
        ({"hold_out_calibration": True}, "in_sample", ""),
        (
            {"hold_out_calibration": True, "seen_in_training": ["train"]},
            "in_sample seen_in_training",
            "seen_in_training",
        ),
    ],
)
def test_thresholds_say_what_they_were_fitted_on(
    store, tmp_path, settings, on_calibration, on_select
):
    run = make_run(tmp_path, store, {"good": 1}, seeds=[0], **settings)
    assert line(run, "entry_recall_for_recall_50", split="calibration").note == on_calibration
    assert line(run, "entry_recall_for_recall_50").note == on_select
    assert line(run, "entry_recall_for_recall_50_in_sample").note == "in_sample"
    assert line(run, "map", "mean").note == ""


def test_modes_are_scored_apart(tmp_path):
    store = small_store(tmp_path / "store")
    both = make_run(tmp_path / "both", store, {"good": 1}, seeds=[0], modes=["group", "pair"])
    alone = make_run(tmp_path / "alone", store, {"good": 1}, seeds=[0], modes=["pair"])
    assert line(both, "map", "mean", condition="good/pair")[1:] == line(alone, "map", "mean")[1:]
    assert line(both, "map", "mean", condition="good/group").note == "synthetic"


def test_conditions_share_their_pairs_and_a_mask_narrows_them(store, tmp_path):
    mask = tmp_path / "mask.npz"
    np.savez(mask, **dict.fromkeys(store.entries, np.arange(900) >= 50))
    scoring = checked_scoring(ScoringOptions(mask=mask, resamples=100), store)
    run = make_run(tmp_path / "run", store, SKILLS, seeds=[0], scoring=scoring)
    assert line(run, "map", "0.2").count == 3 * 840
    views = list(run.views(store, "select"))
    for view in views:
        poor = run.forecast(run.jobs[1], *view)
        lacking = dataclasses.replace(poor, extras={"valid": np.arange(900) >= 90})
        run.write_forecast(run.jobs[1], *view, "kept", lacking)
        run.write_forecast(run.jobs[0], *view, "last", poor)
    score_run(run, store, ["select"])
    assert line(run, "map", "0.2").count == 3 * 800
    assert line(run, "map", "0.2", timeline="full").count == 3 * 890
    labels, probs = (
        [r.labels(v) for r, v in views],
        [run.forecast(run.jobs[1], *v).probs for v in views],
    )
    expected = select_map(labels, probs, [np.arange(900) >= 90] * 3)
    assert line(run, "map", "mean", condition="good@last").value == pytest.approx(expected)
    np.savez(mask, talk0=np.ones(900))
    with pytest.raises(FloorcastError, match="has changed"):
        score_run(run, Store(store.path, sealed=False), ["test"])
    with pytest.raises(FloorcastError, match="no mask named talk1"):
        checked_scoring(scoring, store)


def test_the_worst_cases_are_competing_windows_at_their_peak(store, tmp_path):
    run = make_run(tmp_path, store, {"good": 1}, seeds=[0])
    worst = read_scores(run.path, "select").events[0]["worst"]
    assert [case["score"] for case in worst] == sorted((c["score"] for c in worst), reverse=True)
    assert len(worst) == 10
    for case in worst:
        talk = store.recording(case["recording"])
        peak, end = (round(case[name] * 5) - 1 for name in ("time_s", "end_s"))
        enter = run.forecast(run.jobs[0], talk, talk.views[0]).enter
        assert enter[peak] == pytest.approx(case["score"], abs=1e-4)
        assert talk.labels(talk.views[0]).others[end]
