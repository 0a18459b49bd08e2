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
    rescored: bool = False  # an earlier look's forecasts were scored again, which is no new look


def entries(store: Store) -> list[Look]:
    """The whole ledger, oldest first: the looks, and each time that one was scored again."""
    path = store.path / LEDGER
    try:
        return [Look(**entry) for entry in read_json(path)] if path.exists() else []
    except TypeError:
        raise FloorcastError(f"{path} is not a ledger of looks") from None


def looks(store: Store) -> list[Look]:
    return [entry for entry in entries(store) if not entry.rescored]


def open_test(store: Store, what: str, seal: str = "") -> Store:
    """Record a look, and only then give the store with its test recordings in reach."""
    _add(store, what, seal=seal)
    return Store(store.path, sealed=False)


def reopen_test(store: Store, what: str, seal: str) -> Store:
    """As `open_test`, to score again the stored forecasts of the look taken under `seal`."""
    if not (seal and any(look.seal == seal for look in looks(store))):
        raise FloorcastError(f"the ledger of {store.path} has no look by this run to score again")
    _add(store, what, seal=seal, rescored=True)
    return Store(store.path, sealed=False)


def declare_look(store: Store, what: str) -> None:
    """Record a look that was taken elsewhere. The same words count once."""
    if not what.strip():
        raise FloorcastError("say what the earlier look at the test split was")
    _add(store, what, declared=True)


def record_unsealing(store: Store, what: str) -> None:
    """Recordings that leave the test split can be read and trained on, so this counts as a look."""
    _add(store, what)


def _add(
    store: Store, what: str, *, declared: bool = False, seal: str = "", rescored: bool = False
) -> None:
    look = Look(datetime.now(UTC).isoformat(timespec="seconds"), what, declared, seal, rescored)
    with filelock.FileLock(store.path / ".looks.lock"):
        earlier = entries(store)
        if not (declared and any(old[1:] == look[1:] for old in earlier)):
            write_json(store.path / LEDGER, [entry._asdict() for entry in [*earlier, look]])
