import dataclasses
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

import floorcast
from floorcast.corpora.recording import Corpus
from floorcast.formats.forecasts import read_forecast
from floorcast.formats.media import read_pictures, read_sound
from floorcast.store.runs import Job, Run
from floorcast.store.store import write_store
from floorcast.training.export import export
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe
from tests.factories import recording
from tests.states import clip


@pytest.fixture(scope="module")
def folder(tmp_path_factory, thinker_folder):
    """Both stages on a base and states that all come from the clips, and the exported model."""
    folder, talks = tmp_path_factory.mktemp("fused"), []
    for seed, split in enumerate(["train", "select"]):
        talk = recording(split, split, seed, 11, clips=[clip(folder / f"{split}.mp4", 0, 55)])
        talks.append(dataclasses.replace(talk, views=talk.views[:1]))
    store = write_store(folder / "store", Corpus("made-up", talks)).path
    thinker = shutil.copytree(thinker_folder, folder / "thinker")
    extract(store, "logmel")
    extract(store, "omni", {"model": thinker, "width": 56, "height": 56, "precision": "float32"})
    sizes = {"inputs": ["logmel.values"], "embedding": 16, "hidden": 8}
    quick = {"training": {"epochs": 2, "learning_rate": 0.01, "keep": "last"}, "seeds": [0]}
    run_recipe("base-train", store, folder / "base", quick | {"model": {"base": sizes}})
    for recipe, base, output in [("stage-one", "base", "one"), ("stage-two", "one", "two")]:
        changes = quick | {"base": str(folder / base), "only": "fused,control"}
        run_recipe(recipe, store, folder / output, changes)
    export(folder / "two", folder / "model", "fused")
    return folder


@pytest.fixture(scope="module")
def scored(folder):
    run = Run(folder / "two")
    talk = run.store().recording("select")
    return run.forecast(Job("fused", 0), talk, talk.views[0]).probs


def test_a_video_is_predicted_as_the_run_scored_it(folder, scored, cli, tmp_path):
    cli("predict", folder / "select.mp4", "--model", folder / "model", "-o", tmp_path / "out.csv")
    np.testing.assert_allclose(read_forecast(tmp_path / "out.csv").probs, scored, atol=1e-3)


def test_it_streams(folder, scored):
    stream = floorcast.load(folder / "model").stream(16000, channels=2)
    sound = np.concatenate(list(read_sound(folder / "select.mp4")), axis=1).T
    frames = list(read_pictures(folder / "select.mp4"))
    parts = [
        stream.push(sound[2400 * i : 2400 * (i + 1)], frames=frames[3 * i : 3 * i + 3])
        for i in range(74)
    ]
    np.testing.assert_allclose(np.concatenate([part.probs for part in parts]), scored, atol=1e-3)


def test_a_control_is_not_exported(folder, refused, tmp_path):
    assert "control" in refused(
        "export", folder / "one", "--condition=control", "-o", tmp_path / "m"
    )


def test_other_weights_are_refused(folder, refused):
    path = folder / "thinker" / "model.safetensors"
    original, weights = path.read_bytes(), load_file(path)
    save_file(weights | {"model.norm.weight": 2 * weights["model.norm.weight"]}, path)
    try:
        assert "other weights" in refused(
            "predict", folder / "select.mp4", "--model", folder / "model"
        )
    finally:
        path.write_bytes(original)
