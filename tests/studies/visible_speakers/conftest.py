from types import SimpleNamespace

import pytest

from floorcast.corpora.render import Options, render
from floorcast.store.prepare import prepare
from floorcast.store.store import Store
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe

SESSIONS = {4: 6, 5: 6, 12: 10}  # seconds; the rest have one
SMALL = {"folds": 2, "training": {"epochs": 6}}


@pytest.fixture(scope="package")
def study(tmp_path_factory):
    """Drawn faces, taken as far as the estimator's features."""
    folder = tmp_path_factory.mktemp("faces")
    corpus, store, estimator = (folder / name for name in ("corpus", "store", "estimator"))
    size = {"seconds": 1, "lengths": SESSIONS, "height": 144, "sample_rate": 16_000}
    render(corpus, Options(others_db=15, **size))
    for reader in ("easycom", "egospeak"):
        prepare(reader, corpus, store)
    for feature in ("faces", "boxed-faces", "direction", "logmel", "sidecar"):
        extract(store, feature)
    run = run_recipe("speaker-estimator", store, estimator, SMALL)
    for feature in ("speakers", "boxed-speakers"):
        extract(store, feature, {"run": estimator})
    extract(store, "speakers", {"run": estimator, "array": False}, name="one-channel")
    return SimpleNamespace(corpus=corpus, store=Store(store), estimator=run)
