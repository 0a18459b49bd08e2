"""A base that knows its training recordings by heart must not hide what the states add."""

import dataclasses

import numpy as np

from floorcast.corpora.recording import Corpus, ImportedFeature
from floorcast.report.results import Results
from floorcast.store.runs import Job
from floorcast.store.store import write_store
from floorcast.training.runner import run_recipe
from tests.factories import recording
from tests.states import noise, plant_states


def signal(talk):
    states = noise(talk)
    states[:, :, :10] += talk.labels(talk.views[0]).future()[0][:, None] == 1
    return states


def test_the_gain_survives_a_base_that_memorised_its_noise(tmp_path):
    talks = [recording(f"t{at}", "train" if at < 4 else "select", at, 100) for at in range(7)]
    talks = [dataclasses.replace(talk, views=talk.views[:1]) for talk in talks]
    rng = np.random.default_rng(0)
    arrays = {t.name: {"values": rng.standard_normal((t.rows, 200), np.float32)} for t in talks}
    corpus = Corpus("made-up", talks, features={"senses": ImportedFeature({}, arrays)})
    store = write_store(tmp_path / "store", corpus)
    plant_states(store, signal)
    quick = {"train_on": ["train"], "scoring": {"resamples": 100}, "seeds": [0]}
    network = {"inputs": ["senses.values"], "embedding": 128, "hidden": 48, "dropout": 0}
    memorising = {
        "training": {"epochs": 30, "learning_rate": 1e-2, "keep": "last"},
        "batches": {"windows": 16, "rows": 16, "context": 4},
        "model": {"base": network},
    }
    base = run_recipe("base-train", store.path, tmp_path / "base", quick | memorising)
    assert base.summary(base.jobs[0])["epochs"][-1]["loss"] < 0.3  # chance gives 1.1
    changes = {"base": str(base.path), "only": "frozen,fused", "batches": {"windows": 32}}
    run = run_recipe("stage-one", store.path, tmp_path / "one", quick | changes)
    assert run.summary(Job("fused", 0))["cross_validation"]["resampled"]
    assert Results(run).mean("fused") > Results(run).mean("frozen") + 4
