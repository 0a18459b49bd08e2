"""The ledger of looks at a store's test split. Entries are only ever added."""

from datetime import UTC, datetime
from typing import NamedTuple

import filelock

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json, write_json
from floorcast.store.store import Store

LEDGER = "looks.json"


class Look(NamedTuple):
    time: str  # when it was recorded, in ISO 8601
    what: str
    declared: bool  # taken elsewhere, and declared by the user
    seal: str  # the hash of the frozen run that was scored, if there was one


def looks(store: Store) -> list[Look]:
    path = store.path / LEDGER
    try:
        return [Look(**entry) for entry in read_json(path)] if path.exists() else []
    except TypeError:
        raise FloorcastError(f"{path} is not a ledger of looks") from None


def open_test(store: Store, what: str, seal: str = "") -> Store:
    """Record a look, and only then give the store with its test recordings in reach."""
    _add(store, what, False, seal)
    return Store(store.path, sealed=False)


def declare_look(store: Store, what: str) -> None:
    """Record a look that was taken elsewhere. The same words count once."""
    if not what.strip():
        raise FloorcastError("say what the earlier look at the test split was")
    _add(store, what, True, "")


def _add(store: Store, what: str, declared: bool, seal: str) -> None:
    look = Look(datetime.now(UTC).isoformat(timespec="seconds"), what, declared, seal)
    with filelock.FileLock(store.path / ".looks.lock"):
        earlier = looks(store)
        if not (declared and any(old[1:] == look[1:] for old in earlier)):
            write_json(store.path / LEDGER, [entry._asdict() for entry in [*earlier, look]])
