import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import floorcast
from floorcast import FloorcastError, extend, plugins
from floorcast.store.runs import Run
from floorcast.store.store import Store
from tests.made_up import write_calls

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()
PARTS = "\n\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S))
QUICK = ["--set=training.epochs=1", "--set=scoring.resamples=100"]


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "registered", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    plugins.entry_points.cache_clear()


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "timing"\n[model.branches.rise]\n')
    (tmp_path / "parts.py").write_text(PARTS + '\nextend.recipe("mine", "mine.toml")\n')
    return tmp_path / "parts.py"


@pytest.fixture
def store(tmp_path, cli, parts):
    for file in write_calls(tmp_path / "source", 1, 20).iterdir():
        file.rename(file.with_stem("talk"))
    store = tmp_path / "store"
    cli("--plugin", parts, "prepare", "one-talk", tmp_path / "source", "--seconds", 18, "-o", store)
    cli("extract", store, "loudness", "--plugin", parts)
    return store


def test_the_pages_parts_train_on_workers_export_and_predict(tmp_path, cli, store):
    run = tmp_path / "run"
    cli("run", "mine", "--store", store, *QUICK, "--set=seeds=[0,1]", "--jobs=2", "-o", run)
    cli("export", run, "-o", tmp_path / "model")
    assert list(Run(run).index["plugins"]) == ["branches/rise"]
    model = floorcast.load(tmp_path / "model")
    sound = np.random.default_rng(0).normal(0, 0.1, 32000) * np.linspace(0, 1, 32000)
    stream = model.stream()
    pieces = [stream.push(piece).probs for piece in np.array_split(sound, 7)]
    np.testing.assert_allclose(np.concatenate(pieces), model.stream().push(sound).probs, atol=1e-5)
    assert len(model.predict(tmp_path / "source/talk.wav", 0)) == 100

    plugins.registered.clear()  # as in a new process that is given no --plugin
    cli("report", run)
    with pytest.raises(FloorcastError, match=r"'loudness'.*--plugin"):
        floorcast.load(tmp_path / "model")
    assert not plugins.registered


def test_a_base_of_ones_own_trains_and_is_frozen(tmp_path, cli, store):
    network = "--set=model.base={kind='elman',inputs=['loudness.bels'],embedding=8,hidden=8}"
    last = "--set=training.keep=last"
    cli("run", "base-train", "--store", store, network, last, *QUICK, "-o", tmp_path / "own")
    cli("run", "base", "--store", store, "--base", tmp_path / "own", "-o", tmp_path / "frozen")
    own, frozen = (Run(tmp_path / name) for name in ("own", "frozen"))
    assert frozen.index["plugins"] == own.index["plugins"] != {}


def test_changed_code_gives_a_new_key_and_leaves_a_run_alone(tmp_path, cli, refused, store, parts):
    run, key = tmp_path / "run", Store(store).feature("loudness").key
    cli("run", "mine", "--store", store, *QUICK, "-o", run)
    plugins.registered.clear()
    (tmp_path / "floor.py").write_text("FLOOR = 1e-9")
    parts.write_text("import floor\n" + parts.read_text())
    assert "has changed" in refused("export", run, "--plugin", parts, "-o", tmp_path / "model")
    keys = {key}
    for floor in ("1e-9", "1e-8"):
        plugins.registered.clear()
        (tmp_path / "floor.py").write_text(f"FLOOR = {floor}")
        cli("extract", store, "loudness", "--plugin", parts)
        keys.add(Store(store).feature("loudness").key)
    assert len(keys) == 3


def test_a_broken_plugin_is_named_and_other_commands_work(tmp_path, cli, refused, parts):
    parts.write_text(PARTS + "\n1 / 0")
    calls = write_calls(tmp_path / "calls", 1, 20, rate=0)
    done = cli("prepare", "folder", calls, "--plugin", parts, "-o", tmp_path / "store")
    assert f"{parts} failed to load (ZeroDivisionError" in done.err
    assert "'loudness'" in refused("extract", tmp_path / "store", "loudness", "--plugin", parts)


def test_an_entry_point_is_imported_only_when_its_part_is_asked_for(tmp_path, cli, refused, parts):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    points = "[floorcast.features]\nloudness = their_parts\nbroken = nowhere\n"
    (info / "entry_points.txt").write_text(points)
    parts.rename(tmp_path / "their_parts.py")
    sys.path.append(str(tmp_path))
    plugins.entry_points.cache_clear()
    cli("prepare", "folder", write_calls(tmp_path / "calls", 1, 5), "-o", tmp_path / "store")
    assert "broken (nowhere) failed to load" in refused("extract", tmp_path / "store", "broken")
    assert "their_parts" not in sys.modules
    cli("extract", tmp_path / "store", "loudness")
    assert sys.modules.pop("their_parts")


def test_the_pages_parts_are_causal(parts):
    assert "Rise" in runpy.run_path(str(parts), run_name="__main__")


class Normalised(extend.BaseExtractor):
    def step(self, media, state):
        power = media.sound[0].reshape(len(media), -1).var(axis=1)
        return {"power": power / power.mean()}


class Forgetful(extend.BaseExtractor):
    def step(self, media, state):
        return {"power": media.sound[0].reshape(len(media), -1).var(axis=1).cumsum()}


class Ahead(extend.BaseBranch):
    class Options(extend.BranchOptions):
        @property
        def inputs(self):
            return ["x"]

    def forward(self, inputs):
        return torch.roll(inputs["x"], -1, 1)


@pytest.mark.parametrize(
    ("part", "cause"), [(Normalised, "looks ahead"), (Forgetful, "live"), (Ahead, "looks ahead")]
)
def test_a_part_that_is_not_causal_is_caught(part, cause):
    with pytest.raises(FloorcastError, match=cause):
        extend.check_causal(part, shapes={"x": (2,)})
