"""`test` marks recordings that a base trained on."""

import json
import shutil

import pytest

from floorcast.corpora.recording import Corpus
from floorcast.formats.files import write_json
from floorcast.report.results import Results
from floorcast.store.seal import freeze
from floorcast.store.store import write_store
from floorcast.training.runner import run_recipe, score_test
from tests.factories import recording

QUICK = {"modes": ["group"], "scoring": {"resamples": 100}}
BASE = QUICK | {
    "training": {"epochs": 1, "keep": "last"},
    "model": {"base": {"inputs": ["activity.ticks"], "embedding": 8, "hidden": 8}},
}


def make_store(path, *seeds):
    """Names follow the split, so they say nothing of which conversation it is."""
    splits = ("train", "select", "test")
    talks = [recording(split, split, seed, 30) for split, seed in zip(splits, seeds, strict=True)]
    return write_store(path, Corpus("folder", talks)).path


def as_format_1(run):
    index = json.loads((run.path / "run.json").read_text())
    del index["trained_on"], index["folds"]
    write_json(run.path / "run.json", index | {"format_version": 1})


@pytest.mark.parametrize(
    ("test_seed", "old", "gone", "notes"),
    [
        (0, False, True, {"seen_in_training"}),
        (9, False, True, set()),
        (0, True, False, {"seen_in_training"}),
        (9, True, False, set()),
        (0, True, True, {"base_unchecked"}),
    ],
)
def test_through_a_chain_of_bases_and_stores(tmp_path, test_seed, old, gone, notes):
    run = run_recipe("base-train", make_store(tmp_path / "a", 0, 1, 2), tmp_path / "first", BASE)
    chain = [run]
    for name, seeds in [("b", (3, 4, 5)), ("c", (6, 7, test_seed))]:
        store, changes = make_store(tmp_path / name, *seeds), QUICK | {"base": str(run.path)}
        chain.append(run := run_recipe("base", store, tmp_path / f"run-{name}", changes))
    for earlier in chain if old else []:
        as_format_1(earlier)
    if gone:
        shutil.rmtree(tmp_path / "a")
    freeze(run)
    assert Results(score_test(run.path), "test").notes("base") == notes
    page = (run.path / "report.html").read_text()
    assert ("The test split was seen in training" in page) == ("seen_in_training" in notes)
    assert ("could not be checked" in page) == ("base_unchecked" in notes)
