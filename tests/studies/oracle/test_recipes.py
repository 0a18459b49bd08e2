import numpy as np
import pytest

import floorcast
from floorcast.corpora.render import Options, render
from floorcast.metrics.results import read_metrics
from floorcast.report.results import Results
from floorcast.store.prepare import prepare
from floorcast.store.runs import Job
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe
from tests.factories import small_store
from tests.meta_device import check_one_device
from tests.states import plant_states

BRIEF = {"seeds": [0], "training": {"epochs": 1}, "scoring": {"resamples": 100}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    lengths = {1: 2, 2: 2, 3: 2, 12: 40}
    size = {"seconds": 20, "lengths": lengths, "clip_seconds": 10, "height": 36}
    corpus = render(folder / "corpus", Options(others_db=-20, sample_rate=16_000, **size))
    prepare("easycom", corpus, folder / "store")
    store = prepare("egospeak", corpus, folder / "store")
    for feature in ("logmel", "sidecar"):
        extract(store.path, feature)
    plant_states(store)
    return store


@pytest.fixture(scope="module")
def screen(store):
    changes = BRIEF | {"training": {"epochs": 2, "learning_rate": 3e-3}, "batches": {"windows": 32}}
    return run_recipe("oracle-screen", store.path, store.path.with_name("screen"), changes)


def budgets(run):
    keys = ("parameters", "trained_parameters", "steps", "training_rows")
    return {tuple(run.summary(job)[key] for key in keys) for job in run.jobs}


def test_the_screens_six_conditions_have_one_budget(screen):
    assert screen.conditions == [
        "audio",
        "visibility-only",
        "delayed",
        "aggregate-visible",
        "per-person",
        "shuffled-id",
    ]
    assert len(budgets(screen)) == 1
    assert 0 < screen.summary(Job("shuffled-id", 0))["changed_share"] < 1


def test_the_oracle_helps_where_others_cannot_be_heard(screen):
    results = Results(screen)
    for rival in ("audio", "visibility-only", "delayed"):
        assert results.mean("aggregate-visible", "map", "0.2") > results.mean(rival, "map", "0.2")


def test_figures_say_that_they_are_synthetic_and_oracle(screen):
    lines = read_metrics(screen.path / "metrics.csv")
    assert all("synthetic" in line.note for line in lines)
    marked = {line.condition.partition("@")[0] for line in lines if "oracle" in line.note}
    assert marked == set(screen.conditions) - {"audio"}


def test_an_oracle_model_is_not_exported(screen, refused, tmp_path):
    arguments = ["--condition", "aggregate-visible", "-o", tmp_path / "model"]
    assert "oracle" in refused("export", screen.path, *arguments)
    assert not (tmp_path / "model").exists()


def test_the_audio_condition_exports_and_predicts_what_it_scored(store, cli, tmp_path):
    changes = BRIEF | {"only": "audio", "model": {"branches": {"states": False}}}
    run = run_recipe("oracle-screen", store.path, tmp_path / "run", changes)
    cli("export", run.path, "-o", tmp_path / "model")
    recording = store.recording("Session_12")
    scored = run.forecast(Job("audio", 0), recording, recording.views[0])
    clip = recording.clips[0]
    predicted = floorcast.load(tmp_path / "model").predict(clip.sound)
    assert np.allclose(predicted.probs[: clip.rows], scored.probs[: clip.rows], atol=1e-4)


def test_track_controls_run_on_imported_audio_features(store, tmp_path):
    model = {"branches": {"audio": {"reads": "egospeak-audio.values", "frame_width": 1}}}
    run = run_recipe("track-controls", store.path, tmp_path, BRIEF | {"model": model})
    assert run.conditions == [
        "tracks",
        "no-id",
        "broken-continuity",
        "time-shifted",
        "capacity-matched",
    ]
    assert len(budgets(run)) == 1
    assert "logmel" not in run.features
    scores = [Results(run).mean(condition) for condition in run.conditions]
    assert len(np.unique(scores)) == 5


def test_track_controls_run_on_timing_alone(tmp_path):
    store = small_store(tmp_path / "store", seconds=120)
    extract(store.path, "sidecar")
    run = run_recipe("tracks-ami", store.path, tmp_path / "run", BRIEF | {"only": "tracks,no-id"})
    assert np.isfinite(Results(run).difference("tracks", "no-id", "false_entry_at_50", "").value)


def test_no_tensor_strays_from_the_device(screen):
    check_one_device(screen)
