import json

import pytest

from floorcast.errors import FloorcastError
from floorcast.store.ledger import entries, looks, open_test, reopen_test


def test_scoring_again_is_entered_but_is_no_new_look(store):
    with pytest.raises(FloorcastError, match="no look by this run"):
        reopen_test(store, "too early", "abc")
    open_test(store, "a run", "abc")
    assert not reopen_test(store, "a run, with annotations", "abc").sealed
    open_test(store, "another")
    assert [entry.rescored for entry in entries(store)] == [False, True, False]
    assert [look.what for look in looks(store)] == ["a run", "another"]


def test_a_ledger_of_the_first_release_is_read_and_kept(store):
    old = {"time": "2026-01-02T03:04:05+00:00", "what": "a run", "declared": False, "seal": "abc"}
    (store.path / "looks.json").write_text(json.dumps([old]))
    reopen_test(store, "again", "abc")
    (look,) = looks(store)
    assert old.items() <= look._asdict().items()
