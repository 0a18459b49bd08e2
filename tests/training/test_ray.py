"""`extract` on nodes that claim a GPU each, and the documented way to start a cluster."""

import os
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from floorcast import plugins
from floorcast.store.store import Store
from floorcast.training import extract
from tests.cluster import ENVIRONMENT, local_cluster
from tests.factories import small_store

EXTRACTOR = """
import os

import numpy as np

from floorcast.extend import BaseExtractor, Settings, feature


class Options(Settings):
    bits: int | None = None


@feature("probe")
class Extractor(BaseExtractor):
    Options = Options

    def __init__(self, options, device=None):
        import ray

        bits = 16 if ray.is_initialized() and ray.get_gpu_ids() else int(os.getenv("BITS", 32))
        super().__init__(options.model_copy(update={"bits": bits}))
        with open("loads.txt", "a") as loads:
            loads.write(f"{bits}\\n")

    def extract(self, store, recording):
        yield {"bits": np.full(recording.rows, self.options.bits)}
"""
# Ray's command, up to where it would start its servers.
RAY = """
import sys
from unittest import mock

from ray.scripts.scripts import main

with mock.patch("ray._private.node.Node", side_effect=lambda *_, **__: sys.exit(0)):
    main()
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A store, and a plug-in with the extractor `probe`."""
    (tmp_path / "probe.py").write_text(EXTRACTOR)
    monkeypatch.setattr(plugins, "registered", {})
    plugins.load_file(tmp_path / "probe.py")
    monkeypatch.chdir(tmp_path)
    small_store(tmp_path / "store", seconds=10)
    return tmp_path


def test_workers_decide_the_precision_and_load_once(home, cli, refused):
    with local_cluster(gpus=1) as address:
        cli("extract", "store", "probe", "--ray", address)
        assert "speed" in refused("extract", "store", "probe", "--set=speed=1", "--ray", address)
    store = Store("store", sealed=False)
    assert store.feature("probe").options["bits"] == 16
    assert {store.arrays("probe", name)["bits"][0] for name in store.names()} == {16}
    assert (home / "loads.txt").read_text().split() in (["16"], ["16", "16"])


def test_a_worker_that_differs_from_the_first_writes_nothing(home, refused, monkeypatch):
    def each(work, calls):
        """Every job after the first goes to a new worker, on another kind of device."""
        for call in calls:
            yield work(*call)
            extract._load.cache_clear()
            monkeypatch.setenv("BITS", "8")

    monkeypatch.setattr("floorcast.training.jobs.Workers.started", lambda _: nullcontext(each))
    assert "differ in their bits" in refused("extract", "store", "probe")
    assert not list(home.rglob("bits.npy"))


def test_the_documented_commands_get_past_rays_token_check(tmp_path):
    page = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
    commands = re.findall(r"^    ray ([^#>\n]*)", page, re.M)
    head = next(index for index, command in enumerate(commands) if "--head" in command)
    environment = {name: value for name, value in os.environ.items() if "RAY" not in name}
    environment |= ENVIRONMENT | {"HOME": str(tmp_path), "RAY_TMPDIR": str(tmp_path)}
    for command in commands[: head + 1]:
        arguments = [sys.executable, "-c", RAY, *command.split()]
        result = subprocess.run(arguments, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
