import csv
import shutil

import pytest

from floorcast.corpora.recording import Corpus
from floorcast.metrics.protocol import PROTOCOL
from floorcast.store.ledger import looks, open_test
from floorcast.store.store import write_store
from tests.factories import recording, small_store
from tests.trees import snapshot


@pytest.fixture
def run(command, cli, tmp_path):
    cli(*command(tmp_path / "run"))
    return tmp_path / "run"


def splits_scored(run):
    with (run / "metrics.csv").open() as file:
        return {line["split"] for line in csv.DictReader(file)}


def test_run_needs_no_test_data(command, cli, store, tmp_path):
    shutil.rmtree(store.path / "recordings" / store.entries["talk5"].id)
    cli(*command(tmp_path / "run"))
    assert splits_scored(tmp_path / "run") == {"calibration", "select"}
    assert looks(store) == []


def test_every_look_is_counted_and_kept(run, store, cli, refused):
    assert "not frozen" in refused("test", run)
    for _ in range(2):
        cli("freeze", run, "--earlier-look", "a pilot in <May>")
    cli("test", run)
    scores = (run / "metrics.csv").read_bytes()
    small_store(store.path, seconds=30)
    assert "look 3" in cli("test", run).err
    assert (run / "metrics.csv").read_bytes() == scores
    assert splits_scored(run) == {"calibration", "select", "test"}
    assert [look.declared for look in looks(store)] == [True, False, False]
    assert "a pilot in &lt;May&gt;" in (run / "report.html").read_text()
    assert open_test(store, "a benchmark").recording("talk5").split == "test"
    assert looks(store)[-1].what == "a benchmark"


def test_a_change_after_freezing_is_refused_and_costs_no_look(
    run, store, cli, refused, monkeypatch
):
    cli("freeze", run)
    job = "model/seed-0"
    for name in ("run.json", "recipe.toml", f"{job}/checkpoint_last.pt", f"{job}/thresholds.json"):
        content = (run / name).read_bytes()
        (run / name).write_bytes(content + b" ")
        assert refused("test", run).endswith(f"frozen: {name}")
        assert refused("freeze", run).endswith(f"frozen: {name}")
        (run / name).write_bytes(content)
    with monkeypatch.context() as patch:
        patch.setitem(PROTOCOL, "version", 0)
        assert "event protocol" in refused("test", run)
    others = [recording(split, split, seed=9) for split in ("train", "select", "test")]
    write_store(store.path, Corpus(store.corpus, others))
    assert "other data" in refused("test", run)
    assert looks(store) == []


def test_run_leaves_a_frozen_run_as_it_is(run, command, cli):
    cli("freeze", run)
    cli("test", run)
    before = snapshot(run)
    assert "frozen" in cli(*command(run)).err
    assert snapshot(run) == before


def test_an_unfinished_run_cannot_be_frozen(run, refused):
    (run / "provenance.json").unlink()
    assert "unfinished" in refused("freeze", run)


def test_a_run_moved_with_its_store_can_be_tested(run, store, cli, tmp_path):
    cli("freeze", run)
    (tmp_path / "elsewhere").mkdir()
    for folder in (run, store.path):
        shutil.move(folder, tmp_path / "elsewhere")
    cli("test", tmp_path / "elsewhere" / "run")
    assert "test" in splits_scored(tmp_path / "elsewhere" / "run")
