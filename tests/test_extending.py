import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import floorcast
from floorcast import registry
from tests.made_up import write_calls

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()


def test_the_pages_three_files_train_export_and_predict(tmp_path, monkeypatch, cli):
    examples = re.findall(r"^`([\w/]+)/(\w+\.py)`.*?```python\n(.*?)```", PAGE, re.M | re.S)
    assert len(examples) == 3
    monkeypatch.setattr(registry, "_registered", {})
    for folder, name, code in examples:
        (tmp_path / name).write_text(code)
        kind = next(kind for kind, core in registry.CORE.items() if core == folder)
        part = SimpleNamespace(**runpy.run_path(str(tmp_path / name)))
        registry.register(kind, Path(name).stem.replace("_", "-"), part)
    for file in write_calls(tmp_path / "source", 1, 20).iterdir():
        file.rename(file.with_stem("talk"))
    store, run = tmp_path / "store", tmp_path / "run"
    cli("prepare", "one-talk", tmp_path / "source", "--seconds", 18, "-o", store)
    cli("extract", store, "loudness")
    cli("run", "timing", "--store", store, "--set", "model.branches.rise={}", "-o", run)
    cli("export", run, "-o", tmp_path / "model")

    model = floorcast.load(tmp_path / "model")
    sound = np.random.default_rng(0).normal(0, 0.1, 32000) * np.linspace(0, 1, 32000)
    stream = model.stream()
    pieces = [stream.push(piece).probs for piece in np.array_split(sound, 7)]
    np.testing.assert_allclose(np.concatenate(pieces), model.stream().push(sound).probs, atol=1e-5)
    assert len(model.predict(tmp_path / "source/talk.wav", 0)) == 100
