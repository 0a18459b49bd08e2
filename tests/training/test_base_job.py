"""`--base RUN:CONDITION[:SEED]`."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from floorcast.corpora.recording import Corpus
from floorcast.store.runs import Job, Run
from floorcast.store.store import write_store
from floorcast.training.runner import run_recipe
from tests.factories import recording

RECIPE = """
scoring.resamples = 100
training = { epochs = 1, learning_rate = 0.05, loaders = 0 }
batches = { windows = 4, rows = 16 }
"""
FIRST = 'model.base = { inputs = ["activity.ticks"], embedding = 8, hidden = 4 }'
TUNED = """
seeds = [0, 1]
conditions.kept = { model.base.train = "none", training.epochs = 0 }
conditions.tuned.model.base.train = "recurrent"
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """`first` trains a base. `second` keeps it in one condition and fine-tunes it in another."""
    home = tmp_path_factory.mktemp("jobs")
    talks = [recording(split, split, seed, 30) for seed, split in enumerate(["train", "select"])]
    talks = [dataclasses.replace(talk, views=talk.views[:1]) for talk in talks]
    write_store(home / "store", Corpus("made-up", talks))
    for name, text, changes in [
        ("first", FIRST, {}),
        ("second", TUNED, {"base": str(home / "first")}),
        ("single", 'model.base.train = "recurrent"', {"base": str(home / "first")}),
    ]:
        (home / f"{name}.toml").write_text(RECIPE + text)
        run_recipe(home / f"{name}.toml", home / "store", home / name, changes)
    return home


@pytest.fixture
def command(home, tmp_path):
    def score(base, recipe="base"):
        options = ["--store", home / "store", "--set", "scoring.resamples=100"]
        return ["run", recipe, *options, "--base", home / base, "-o", tmp_path / "run"]

    return score


def forecast(path, job=None):
    run = Run(path)
    return run.forecast(job or run.jobs[0], *next(run.views(run.store(), "select"))).probs


def test_a_fine_tuned_run_gives_its_fine_tuned_base(home, cli, command, tmp_path):
    cli(*command("single"))
    np.testing.assert_allclose(forecast(tmp_path / "run"), forecast(home / "single"), atol=1e-5)
    assert np.abs(forecast(home / "single") - forecast(home / "first")).max() > 0.01


@pytest.mark.parametrize(
    ("name", "job"),
    [("tuned:0", Job("tuned", 0)), ("tuned:1", Job("tuned", 1)), ("kept", Job("kept", 1))],
)
def test_a_named_job_gives_its_own_base(home, cli, command, tmp_path, name, job):
    for _ in range(2):  # the same command resumes
        cli(*command(f"second:{name}"))
    expected = forecast(home / "second", job)
    np.testing.assert_allclose(forecast(tmp_path / "run"), expected, atol=1e-5)
    recipe = Run(tmp_path / "run").recipe
    assert (recipe.base, recipe.base_job) == (str(home / "second"), name)


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("second", "one of kept:0, kept:1, tuned:0, tuned:1"),
        ("second:tuned", "one of tuned:0, tuned:1"),
        ("second:tuned:7", "choose from kept:0, kept:1, tuned:0, tuned:1"),
        ("second:tunde", "has no job tunde"),
        ("second/base.pt:tuned", "not a run's folder"),
    ],
)
def test_a_doubtful_base_is_refused_before_anything_is_written(
    refused, command, tmp_path, base, message
):
    assert message in refused(*command(base))
    assert not (tmp_path / "run").exists()


def test_a_job_is_refused_where_it_would_be_ignored(refused, command):
    assert "no `model.base`" in refused(*command("second:kept", "timing"))
    assert "start_from" in refused(*command("second:kept", "stage-two"))


def test_another_job_is_another_run(cli, refused, command):
    cli(*command("second:tuned:0"))
    assert "another recipe" in refused(*command("second:tuned:1"))


def test_a_colon_may_be_part_of_a_folders_name(home, cli, command, tmp_path):
    shutil.copytree(home / "second", home / "first:12:30")
    cli(*command("first:12:30:tuned:1"))
    expected = forecast(home / "second", Job("tuned", 1))
    np.testing.assert_allclose(forecast(tmp_path / "run"), expected, atol=1e-5)


def test_each_job_continues_its_own_weights_among_differing_ones(home, cli, command, tmp_path):
    (tmp_path / "on.toml").write_text('conditions.tuned.start_from = "tuned"\ntraining.epochs = 0')
    cli(*command("second", tmp_path / "on.toml"))
    for job in Run(tmp_path / "run").jobs:
        expected = forecast(home / "second", job)
        np.testing.assert_allclose(forecast(tmp_path / "run", job), expected, atol=1e-5)


def test_a_run_from_before_jobs_had_names_resumes_on_its_base(home, cli, command, tmp_path):
    cli(*command("second:kept"))
    path = tmp_path / "run"
    index = json.loads((path / "run.json").read_text())
    del index["recipe"]["base_job"]
    (path / "run.json").write_text(json.dumps(index | {"format_version": 1}))
    shutil.rmtree(path / "base")
    cli(*command("second"))
    np.testing.assert_allclose(forecast(path), forecast(home / "first"), atol=1e-5)
