"""What floorcast 0.1.0 wrote still opens, and gives the figures that it gave then.

`make.py` wrote the archive. Never make it again with later code.
"""

import contextlib
import dataclasses
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import floorcast
from floorcast.metrics.results import read_metrics
from floorcast.store.ledger import looks
from floorcast.store.runs import Run
from floorcast.store.store import Store
from tests.factories import conversation

MADE_IN = "/srv/floorcast"
FROZEN = ["timing", "bundled", "base-train", "stage-one", "stage-two", "oracle-screen"]
EXPORTS = {
    "timing": ["--with", "listener"],
    "bundled": ["--with", "ending"],
    "stage-one": ["--with", "listener", "--condition", "fused"],
    "stage-two": ["--with", "listener", "--condition", "fused"],
}


@pytest.fixture(autouse=True)
def home(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    # Two things are named by where they are: a model's language model, and the base of `ending`.
    for path in [*tmp_path.glob("models/*/model.json"), tmp_path / "ending/run.json"]:
        path.write_text(path.read_text().replace(MADE_IN, tmp_path.as_posix()))
    with contextlib.chdir(tmp_path):
        yield tmp_path


def scores(path):
    lines = read_metrics(Path(path))
    return {line[: line._fields.index("value")]: line.value for line in lines}


def assert_released_forecasts(folder, name):
    model = floorcast.load(folder)
    forecasts = {
        "rttm": model.predict("call.rttm", "A", "call.ctm", mode="group", duration=30),
        "wav": model.predict("call.wav", "0"),
    }
    for source, forecast in forecasts.items():
        with np.load(f"expected/{name}-{source}.npz") as released:
            for key, expected in released.items():
                got = forecast.arrays()[key]
                np.testing.assert_allclose(got, expected, atol=1e-4, err_msg=f"{source}, {key}")


def test_the_store_opens_whole():
    store = Store("store", sealed=False)
    assert store.names() == ["call0", "call1", "call2", "call3"]
    assert (store.names("select"), store.names("test")) == (["call2"], ["call3"])
    assert len(looks(store)) == 1
    for seed, name in enumerate(store.names()):
        call, (spans, words) = store.recording(name), conversation(seed, 30)
        assert (sorted(call.speech), sorted(call.words)) == (sorted(spans), sorted(words))
        for feature in ("logmel", "sidecar", "text", "scenes", "monologues", "heard"):
            assert {len(array) for array in store.arrays(feature, name).values()} == {150}


@pytest.mark.parametrize("name", FROZEN)
def test_a_frozen_run_is_tested_as_it_was(name, cli, monkeypatch):
    """Another processor's rounding may swap two rows, so the released forecasts are scored."""
    for stale in Path(name).glob("*/*/forecasts/call3,*"):
        stale.unlink()
    expected, write = dict(np.load(f"expected/{name}.npz")), Run.write_forecast

    def compared(run, job, recording, view, checkpoint, forecast):
        path = f"{name}/{job.condition}/seed-{job.seed}/forecasts/{recording.name},{view.name}.npz"
        if checkpoint == "kept":
            np.testing.assert_allclose(forecast.probs, expected[path], atol=1e-4, err_msg=path)
            forecast = dataclasses.replace(forecast, probs=expected.pop(path))
        write(run, job, recording, view, checkpoint, forecast)

    monkeypatch.setattr(Run, "write_forecast", compared)
    run = Run(name)
    assert len(expected) >= len(run.jobs)
    cli("test", name)
    assert not expected
    released, today = scores(f"expected/{name}.csv"), scores(f"{name}/metrics.csv")
    assert any("test" in key for key in released)
    assert {key: today.get(key) for key in released} == pytest.approx(
        released, abs=0.05, nan_ok=True
    )
    assert len(looks(run.store())) == 2


@pytest.mark.parametrize("name", [*FROZEN, "listener", "ending", "reader"])
def test_a_run_is_reported(name, cli):
    cli("report", name, "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert all(condition in page for condition in Run(name).conditions)
    assert "synthetic" in page.lower()


def test_the_stages_are_reported_together_with_their_scores(cli):
    cli("report", "base-train", "stage-one", "stage-two", "-o", "tables.md")
    tables = Path("tables.md").read_text(encoding="utf-8")
    for name in ("stage-one", "stage-two"):
        key = ("fused", 0, "select", "causal_valid", "map", "mean")
        assert f"{scores(f'expected/{name}.csv')[key]:.2f}" in tables


@pytest.mark.parametrize("name", EXPORTS)
def test_an_exported_model_forecasts_as_it_did(name):
    assert_released_forecasts(f"models/{name}", name)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_run_exports_the_model_that_it_did(name, cli):
    cli("export", name, *EXPORTS[name], "-o", "again")
    assert_released_forecasts("again", name)


@pytest.mark.parametrize("name", ["timing", "base-train"])
def test_an_unfinished_run_is_resumed_from_its_own_recipe(name, cli):
    """It was stopped after its jobs and before its scores."""
    released = {k: v for k, v in scores(f"expected/{name}.csv").items() if "select" in k}
    for file in ("frozen.json", "provenance.json", "metrics.csv"):
        Path(name, file).unlink()
    recipe = shutil.copyfile(f"{name}/recipe.toml", "recipe.toml")
    cli("run", recipe, "--store", "store", "-o", name)
    today = scores(f"{name}/metrics.csv")
    assert {key: today.get(key) for key in released} == pytest.approx(
        released, abs=0.05, nan_ok=True
    )


def test_stage_two_continues_a_released_stage_one(cli):
    untrained = ["--set", "training.epochs=0", "--set", "only=fused"]
    cli("run", "stage-two", "--store", "store", "--base", "stage-one", *untrained, "-o", "two")
    one, two = Run("stage-one"), Run("two")
    (job,), view = two.jobs, next(two.views(two.store(), "select"))
    np.testing.assert_allclose(
        two.forecast(job, *view).probs, one.forecast(job, *view).probs, atol=1e-4
    )
