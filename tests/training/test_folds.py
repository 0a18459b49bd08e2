import csv
import dataclasses
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from floorcast.corpora.recording import Corpus
from floorcast.errors import FloorcastError
from floorcast.metrics.evaluate import evaluate
from floorcast.metrics.horizon_rule import event_scores
from floorcast.models.checkpoints import load_checkpoint
from floorcast.report.results import Results
from floorcast.settings import parse_assignments
from floorcast.store.folds import plan_folds
from floorcast.store.ledger import looks
from floorcast.store.runs import Job
from floorcast.store.store import Entry, Store, write_store
from floorcast.timeline.windows import EVENT, find_windows
from floorcast.training.jobs import Workers
from floorcast.training.runner import run_recipe
from tests.factories import recording
from tests.states import plant_states
from tests.training.conftest import TINY
from tests.trees import snapshot

JOB = Job("long", 0)
SETTINGS = parse_assignments(f"{key}={value}" for key, value in TINY.items()) | {
    "modes": ["group"],
    "conditions": {"long": {"training": {"keep": "best"}}, "short": {"training": {"epochs": 1}}},
    "comparisons": [["long", "short"]],
}
QUICK = {"seeds": [0], "modes": ["group"], "scoring": {"resamples": 100}}
BASE = QUICK | {
    "training": {"epochs": 1},
    "model": {"base": {"inputs": ["activity.ticks"], "embedding": 8, "hidden": 8}},
}


def make_store(path, seeds=range(7)):
    """One recording is both select and calibration, as on EasyCom."""
    splits = [*["train"] * 5, "select", "test"]
    talks = [recording(f"talk{i}", splits[i], seed, 60) for i, seed in enumerate(seeds)]
    talks = [dataclasses.replace(talk, views=talk.views[:1]) for talk in talks]
    return write_store(path, Corpus("made-up", talks))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = make_store(tmp_path_factory.mktemp("folds") / "store")
    plant_states(store)
    shutil.rmtree(store.path / "recordings" / store.entries["talk6"].id)  # no test data is read
    return store


@pytest.fixture(scope="module")
def run(store):
    return run_recipe("timing", store.path, store.path.with_name("run"), SETTINGS, folds=2)


@given(st.lists(st.sampled_from(["train", "select", "test"]), max_size=20), st.integers(2, 7))
def test_each_open_recording_is_held_out_once_and_has_no_other_role(more, count):
    store = Store.__new__(Store)
    splits = [*["train"] * 6, "select", *more]
    store.entries = {f"r{i}": Entry(f"{i}", s, 9, s == "select") for i, s in enumerate(splits)}
    folds = plan_folds(store, count)
    held_out = [name for fold in folds for name in fold.held_out]
    assert sorted(held_out) == sorted(store.names("train") + store.names("select"))
    for fold in folds:
        names = fold.arrange(store, "test").names
        assert set(names("test")) == {*fold.held_out, *store.names("test")}
        assert names("train")
        assert names("select") == names("calibration") != []


def test_each_recording_is_scored_by_the_fold_that_held_it_out(run, store):
    labels, forecasts, fired = [], [], []
    for fold in run.folds:
        fitted = json.loads((fold.folder(JOB) / "thresholds.json").read_text())
        assert set(fitted["fitted_on"]).isdisjoint(fold.held_out)
        threshold = fitted["modes"]["group"]["entry"]["thresholds"]["recall_50"]
        for talk in map(store.recording, fold.held_out):
            labels.append(talk.labels(talk.views[0]))
            forecasts.append(fold.forecast(JOB, talk, talk.views[0]))
            windows = find_windows(labels[-1], "entry")
            peaks = event_scores(forecasts[-1])["entry"][windows.rows()[0]].max(axis=1)
            fired += list(peaks[windows.outcome == EVENT].astype(float) >= threshold)
    results = Results(run)
    assert (results.split, len(labels)) == ("out_of_fold", 6)
    assert results.mean("long") == pytest.approx(evaluate(labels, forecasts)["map", "mean"])
    assert results.mean("long", "entry_recall_for_recall_50") == pytest.approx(100 * np.mean(fired))
    assert results.notes("long") == results.notes("long", "entry_recall_for_recall_50") == set()
    assert looks(store) == []


def test_paired_intervals_are_written_and_reported(run):
    difference = Results(run).difference("long", "short")
    assert difference.low < difference.value < difference.high
    wanted = {"split": "out_of_fold", "timeline": "causal_valid", "metric": "map"}
    with (run.path / "differences.csv").open(encoding="utf-8-sig") as file:
        rows = {r["horizon_s"]: r for r in csv.DictReader(file) if wanted.items() <= r.items()}
    assert float(rows["mean"]["low"]) == pytest.approx(difference.low)
    page = (run.path / "report.html").read_text()
    assert f"[{difference.low:+.2f}, {difference.high:+.2f}]" in page
    assert "out of fold, in 2 folds" in page
    assert "talk3, talk4, talk5" in page


def test_held_out_recordings_choose_no_weight_or_threshold(run, tmp_path):
    store = make_store(tmp_path / "store", [0, 1, 2, 13, 14, 15, 16])
    other = run_recipe("timing", store.path, tmp_path / "run", SETTINGS, folds=2)

    def fitted(fold):
        weights = torch.cat([t.flatten() for t in load_checkpoint(fold.checkpoint(JOB)).values()])
        return weights.tolist(), (fold.folder(JOB) / "thresholds.json").read_text()

    assert fitted(other.folds[1]) == fitted(run.folds[1])
    assert fitted(other.folds[0]) != fitted(run.folds[0])
    with pytest.raises(FloorcastError, match="test recording"):
        run.folds[1].store().recording("talk5")
    with pytest.raises(FloorcastError, match="test recording"):
        run.folds[1].store(sealed=False).recording("talk6")


def test_folds_resume_in_several_processes_to_the_same_scores(run, store):
    copy = shutil.copytree(run.path, run.path.with_name("killed"))
    for name in ("provenance.json", "metrics.csv", "folds/2/provenance.json"):
        (copy / name).unlink()
    for condition in run.conditions:
        shutil.rmtree(copy / "folds" / "2" / condition)
    done = snapshot(copy / "folds" / "1")
    run_recipe("timing", store.path, copy, SETTINGS, Workers(jobs=2), folds=2)
    assert (copy / "metrics.csv").read_bytes() == (run.path / "metrics.csv").read_bytes()
    assert snapshot(copy / "folds" / "1") == done


def test_refusals(run, store, command, refused, tmp_path):
    for count in (1, 7, -2):
        assert "from 2 to 6" in refused(*command(tmp_path / "new", "--folds", count))
    assert not (tmp_path / "new").exists()
    with pytest.raises(FloorcastError, match="other folds"):
        run_recipe("timing", store.path, run.path, SETTINGS, folds=3)
    for name in ("freeze", "report"):
        assert "one fold of a run" in refused(name, run.folds[0].path)


@pytest.fixture(scope="module")
def bases(store):
    def base(name, folds):
        return run_recipe("base-train", store.path, store.path.with_name(name), BASE, folds=folds)

    return SimpleNamespace(whole=base("whole", None), folded=base("folded", 2))


def stage_one(store, base, folder, folds):
    changes = QUICK | {"base": str(base.path), "only": ["fused"], "training": {"epochs": 1}}
    return run_recipe("stage-one", store.path, folder, changes, folds=folds)


def test_a_base_that_saw_the_held_out_recordings_is_marked(store, bases, tmp_path):
    run = stage_one(store, bases.whole, tmp_path / "one", 2)
    assert Results(run, "out_of_fold").notes("fused") == {"seen_in_training"}
    assert "Held-out recordings were seen in training" in (run.path / "report.html").read_text()


def test_a_folded_base_pairs_fold_with_fold(store, bases, tmp_path):
    with pytest.raises(FloorcastError, match="give --folds 2"):
        stage_one(store, bases.folded, tmp_path / "one", 3)
    one = stage_one(store, bases.folded, tmp_path / "one", 2)
    changes = {"base": str(one.path), "only": ["fused-continued"], "training": {"epochs": 0}}
    two = run_recipe("stage-two", store.path, tmp_path / "two", changes)
    for base, fold in zip(bases.folded.folds, one.folds, strict=True):
        trained = load_checkpoint(base.checkpoint(base.jobs[0]))
        given = load_checkpoint(fold.path / "base.pt")
        assert all(torch.equal(tensor, trained[f"base.{name}"]) for name, tensor in given.items())
    first, second = Results(one, "out_of_fold"), Results(two, "out_of_fold")
    assert first.notes("fused") == second.notes("fused-continued") == set()
    assert second.mean("fused-continued") == pytest.approx(first.mean("fused"))


def test_folds_cannot_continue_a_run_without_folds(store, bases, tmp_path):
    one = stage_one(store, bases.whole, tmp_path / "one", None)
    changes = {"base": str(one.path), "only": ["fused"]}
    with pytest.raises(FloorcastError, match="with --folds 2 first"):
        run_recipe("stage-two", store.path, tmp_path / "two", changes, folds=2)
    assert not (tmp_path / "two").exists()
