import random
import subprocess
import sys

import pytest

from floorcast.corpora.render import Options, render
from floorcast.store.ledger import looks
from floorcast.store.runs import Run
from floorcast.store.seal import seal_of
from floorcast.store.store import Store
from floorcast.studies.reproduction.steps import STUDIES, TESTED


def test_the_rehearsal_survives_kills_and_stops_before_the_seal(cli, refused, tmp_path):
    arguments, rng = ["study", "all", "--rehearse", "-o", tmp_path], random.Random(0)
    for _ in range(4):
        with pytest.raises(subprocess.TimeoutExpired):  # which kills it
            subprocess.run(
                [sys.executable, "-m", "floorcast", *arguments],
                timeout=rng.uniform(4, 14),
                capture_output=True,
            )
    folder, before = tmp_path / "rehearsal", cli(*arguments).out
    assert "only with --test" in before
    assert "aggregate-visible \N{MINUS SIGN} audio" in before
    assert "Stage one" not in before
    assert looks(Store(folder / "store")) == []

    after = cli(*arguments, "--test")
    assert "step " not in after.err  # all the work was there
    assert "Synthetic" in after.out
    assert "fused \N{MINUS SIGN} frozen\nHorizon (s)" in after.out
    assert all(seal_of(Run(folder / name)) for name in STUDIES)
    assert "Stage one" in cli("study", "stage-one", "--rehearse", "--test", "-o", tmp_path).out
    assert len(looks(Store(folder / "store"))) == len(TESTED)
    assert "other settings" in refused(*arguments, "--set", "stage-one.seeds=[4]")


def test_what_is_missing_is_named_before_any_work(refused, tmp_path, monkeypatch):
    arguments = "study", "stage-one", "-o", tmp_path / "study"
    said = refused(*arguments, "--easycom", tmp_path, "--base", tmp_path / "none.pth")
    assert all(cause in said for cause in ("give --egospeak", "has neither", "none.pth: no such"))
    corpus = render(tmp_path / "corpus", Options(seconds=1, height=36, sample_rate=16_000))
    arguments += "--easycom", corpus, "--egospeak", corpus
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert "there is no GPU" in refused(*arguments)
    assert "no such setting" in refused(*arguments, "--device=cpu", "--set", "omni.windows=3")
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Disk", (), {"free": 2e9}))
    assert "has 2" in refused(*arguments, "--device=cpu")
    assert not (tmp_path / "study").exists()
