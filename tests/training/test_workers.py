import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from floorcast.cli import main
from floorcast.store.prepare import prepare
from tests.cluster import kill_worker_in, local_cluster
from tests.made_up import results, write_calls


def work(home, name, *options):
    """Extract and train in a store of its own; give what that leaves."""
    store, run = home / name / "store", home / name / "run"
    shutil.copytree(home / "store", store)
    assert main(["extract", str(store), "logmel", *options]) == 0
    settings = ["--set", "seeds=[0,1]", "--set", "batches.rows=16"]
    assert main(["run", "timing", "--store", str(store), "-o", str(run), *settings, *options]) == 0
    return results(home / name)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("workers")
    prepare("folder", write_calls(home / "calls", 4, 60), home / "store")
    return home


@pytest.fixture(scope="module")
def alone(home):
    expected = work(home, "alone")
    assert {"run/metrics.csv", "run/model/seed-1/checkpoint_last.pt"} <= expected.keys()
    return expected


def test_processes_give_the_same_bytes(home, alone):
    assert work(home, "processes", "--jobs", "2") == alone


def test_ray_gives_the_same_bytes_though_a_worker_is_killed(home, alone):
    with local_cluster() as address, ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, home, "ray", "--ray", address)
        while not (killed := kill_worker_in(home / "ray/run")) and not running.done():
            time.sleep(0.05)
        assert running.result() == alone
    assert killed


def test_a_workers_error_is_one_line(home, refused):
    store = prepare("folder", write_calls(home / "silent", 2, 10, rate=0), home / "no-sound").path
    assert "has no media" in refused("extract", store, "logmel", "--jobs", 2)
