"""Preparing an existing store loses nothing, and breaks no seal, unless it is asked to."""

import pytest

from floorcast.store.ledger import looks
from floorcast.store.store import Store
from tests.made_up import write_calls
from tests.trees import snapshot


@pytest.fixture
def again(tmp_path, cli):
    """The command that made a store in which call0 is train and call2 is test."""
    calls = write_calls(tmp_path / "calls", 3, 20, rate=0)
    (calls / "splits.csv").write_text("recording,split\ncall0,train\ncall1,select\ncall2,test\n")
    command = "prepare", "folder", calls, "-o", tmp_path / "store"
    cli(*command)
    return command


def test_recordings_are_dropped_only_on_request(again, cli, refused):
    calls, store = again[2], again[4]
    (calls / "call0.rttm").unlink()
    before = snapshot(store)
    assert "call0. If you mean that, give --drop" in refused(*again)
    assert snapshot(store) == before
    cli(*again, "--drop")
    assert (Store(store).names(), looks(Store(store))) == (["call1", "call2"], [])


@pytest.mark.parametrize("split", ["train", "select"])
def test_unsealing_needs_its_option_and_is_a_look(again, cli, refused, split):
    table, store = again[2] / "splits.csv", again[4]
    table.write_text(table.read_text().replace("test", split))
    before = snapshot(store)
    assert "--unseal" in refused(*again, "--drop")
    assert snapshot(store) == before
    for _ in range(2):
        cli(*again, "--unseal")
    assert "call2" in Store(store).names(split)
    assert [look.what for look in looks(Store(store))] == [f"prepare unsealed call2 ({split})"]


def test_a_test_recording_does_not_slip_out_under_a_new_name(again, cli, refused):
    calls, store = again[2], again[4]
    (calls / "splits.csv").unlink()
    (calls / "call2.rttm").rename(calls / "renamed.rttm")
    assert "call2 (dropped)" in refused(*again, "--drop")
    assert "--drop" in refused(*again, "--unseal")
    assert not looks(Store(store))
    cli(*again, "--drop", "--unseal")
    assert len(looks(Store(store))) == 1


def test_new_recordings_need_no_option(again, cli):
    (write_calls(again[2], 4, 20, rate=0) / "splits.csv").unlink()
    cli(*again)
    assert (len(Store(again[4]).names()), Store(again[4]).names("test")) == (4, ["call2"])
