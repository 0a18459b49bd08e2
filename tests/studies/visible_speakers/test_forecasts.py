"""From the estimator's feature to forecasts from pixels and sound."""

from pathlib import Path

import numpy as np
import pytest

import floorcast
from floorcast.formats.media import read_pictures
from floorcast.frontend.media_rows import load_sound
from floorcast.metrics.results import read_metrics
from floorcast.settings import parse_assignments
from floorcast.store.runs import Job
from floorcast.timeline.forecast import Forecast
from floorcast.training.export import export
from floorcast.training.runner import run_recipe
from tests.meta_device import check_one_device
from tests.states import plant_states

SMALL = ["seeds=[0]", "training.epochs=1", "training.keep=last", "scoring.resamples=100"]
NO_OMNI = "model.branches.states=false"
TINY_BASE = ["model.base.embedding=16", "model.base.hidden=16"]


def train(study, recipe, folder, *settings):
    return run_recipe(recipe, study.store.path, folder, parse_assignments([*SMALL, *settings]))


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    one_channel = "conditions.learned.model.branches.people.feature=one-channel"
    return train(study, "visible-speakers", tmp_path_factory.mktemp("run"), NO_OMNI, one_channel)


@pytest.fixture(scope="module")
def model(run, tmp_path_factory):
    export(run.path, folder := tmp_path_factory.mktemp("export") / "model", "learned")
    return folder


@pytest.fixture(scope="module")
def clip(study):
    return study.store.recording("Session_12").clips[0]


@pytest.fixture(scope="module")
def frames(clip):
    return [(time_s, p.rgb()) for time_s, p in read_pictures(Path(clip.video), clip.banner)]


def stream(model, clip, frames, chunk=2500):
    live, sound = floorcast.load(model).stream(channels=2), load_sound(Path(clip.sound)).T[:160_000]
    parts = []
    for start in range(0, len(sound), chunk):
        taken = [frame for frame in frames if start <= frame[0] * 16_000 < start + chunk]
        parts.append(live.push(sound[start : start + chunk], frames=taken))
    return Forecast.join(parts)


def test_the_report_gives_the_estimators_ap_and_the_gap(study, run):
    page = (run.path / "report.html").read_text()
    assert f"{study.store.feature('boxed-speakers').identity['estimator_ap']['select']:.1f}" in page
    assert "undefined" in page  # ten seconds cannot show a gap


def test_a_stream_of_pixels_and_sound_gives_the_runs_forecasts(study, run, model, clip, frames):
    recording = study.store.recording("Session_12")
    trained = run.forecast(Job("learned", 0), recording, recording.views[0])
    streamed = stream(model, clip, frames)
    np.testing.assert_allclose(streamed.probs, trained.probs, atol=2e-3)
    stored = study.store.arrays("one-channel", recording.name)
    np.testing.assert_allclose(
        streamed.extras["one-channel.speaking"], stored["speaking"], atol=0.01
    )


def test_forecasts_go_on_through_bad_video(model, clip, frames):
    late = frames[10:40]
    dropped = frames[40:80:7]
    blank = [(time_s, pixels * 0) for time_s, pixels in frames[80:120]]
    resized = [(time_s, pixels[:, :200]) for time_s, pixels in frames[120:160]]
    speck = [(time_s, pixels[:1, :3]) for time_s, pixels in frames[160:170]]
    forecast = stream(model, clip, late + dropped + blank + resized + speck)
    assert len(forecast) == 50
    np.testing.assert_allclose(forecast.probs.sum(axis=-1), 1, atol=1e-5)
    seen = forecast.extras["one-channel.visible"].any(axis=1)
    assert seen[[8, 18, 38]].all()
    assert not seen[[1, 28, 48]].any()


def test_predict_draws_the_faces_without_the_runs(cli, study, model, clip, tmp_path):
    away = study.estimator.path.rename(tmp_path / "away")
    try:
        cli("predict", clip.video, "--model", model, "-o", tmp_path / "page.html")
    finally:
        away.rename(study.estimator.path)
    assert "<video" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("condition", "cause"), [("learned-boxes", "face boxes"), ("aggregate-visible", "oracle")]
)
def test_a_model_that_needs_annotations_is_not_exported(refused, run, tmp_path, condition, cause):
    assert cause in refused("export", run.path, "--condition", condition, "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_another_run_is_not_taken_for_the_estimator(refused, study, run):
    message = refused("extract", study.store.path, "speakers", "--set", f"run={run.path}")
    assert "speaker-estimator" in message


def test_the_estimates_join_the_track_controls(study, tmp_path):
    learned = "model.branches.people.feature=speakers"
    run = train(
        study, "track-controls", tmp_path, NO_OMNI, learned, "only=tracks,broken-continuity"
    )
    assert set(run.features) == {"logmel", "speakers"}
    assert not any("oracle" in line.note for line in read_metrics(tmp_path / "metrics.csv"))


def test_the_estimates_join_the_stage_one_residual(study, tmp_path):
    plant_states(study.store)
    base = train(study, "base-train-egospeak", tmp_path / "base", *TINY_BASE)
    unscaled = "cross_validation=false"  # on so little data it would choose a scale of zero
    run = train(study, "stage-one-speakers", tmp_path / "run", f"base={base.path}", unscaled)
    recording = study.store.recording("Session_12")
    fused, learned = (Job(condition, 0) for condition in ("fused", "learned"))
    assert run.summary(fused)["parameters"] == run.summary(learned)["parameters"]
    without, joined = (run.forecast(job, recording, recording.views[0]) for job in (fused, learned))
    assert not np.array_equal(without.probs, joined.probs)


def test_no_tensor_strays_from_the_device(study, run):
    check_one_device(study.estimator)
    check_one_device(run)
