"""One writer at a time. The lock ends with its process, so a kill leaves none behind."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from floorcast.errors import FloorcastError
from floorcast.formats.files import PARTIAL, remove

LOCK = ".lock"


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold `folder`, and clear away the drafts that a killed writer left directly in it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FloorcastError(f"another floorcast process is writing to {folder}") from None
    try:
        for draft in folder.glob(f"{PARTIAL}*"):
            remove(draft)
        yield
    finally:
        lock.release()


def refuse_foreign(folder: Path, marker: str, kind: str, own: tuple[str, ...] = ()) -> None:
    """Refuse a folder that holds anything but a `kind`, whole or begun."""
    if folder.exists() and not (folder / marker).exists():
        names = [path.name for path in folder.iterdir()]
        if any(name not in own and not name.startswith(".") for name in names):
            raise FloorcastError(f"{folder} is not empty and is not a {kind}")
