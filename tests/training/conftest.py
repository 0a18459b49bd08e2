import pytest

from tests.factories import small_store

TINY = {
    "training.epochs": 2,
    "batches.windows": 4,
    "batches.rows": 32,
    "model.head.width": 8,
    "model.branches.timing.width": 8,
    "scoring.resamples": 100,
}


@pytest.fixture
def store(tmp_path):
    return small_store(tmp_path / "store", seconds=30)


@pytest.fixture
def command(store):
    """A tiny run's arguments."""

    def arguments(output, *more):
        settings = [f"--set={key}={value}" for key, value in TINY.items()]
        return ["run", "timing", "--store", str(store.path), *settings, *more, "-o", str(output)]

    return arguments
