import os
import time

import pytest

from tests.annotations.chat import serving
from tests.factories import small_store


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return small_store(tmp_path_factory.mktemp("annotations") / "store", seconds=600)


@pytest.fixture
def server(monkeypatch):
    """Its `waits` are the seconds that the client would have slept."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "FLOORCAST_API_KEY":
            monkeypatch.delenv(name)
    with serving() as running:
        running.waits = []
        monkeypatch.setattr(time, "sleep", running.waits.append)
        yield running


@pytest.fixture
def command(server, store, tmp_path):
    address = f"http://127.0.0.1:{server.server_port}/v1"
    return "annotate", store.path, "--model", "m", "--address", address, "-o", tmp_path / "out.csv"
