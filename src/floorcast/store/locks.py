"""One writer at a time. The lock ends with its process, so a kill leaves none behind."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from floorcast.errors import FloorcastError
from floorcast.formats.files import PARTIAL, remove

LOCK = ".lock"


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold `folder`, and clear away the drafts that a killed writer left directly in it.

    A new folder that is left empty is removed.
    """
    new = not folder.exists()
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
        lock.release()  # first, as Windows does not delete an open file
        with contextlib.suppress(OSError):  # another writer may have begun
            if new and all(path.name == LOCK for path in folder.iterdir()):
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()


def refuse_foreign(folder: Path, marker: str, kind: str, own: tuple[str, ...] = ()) -> None:
    """Refuse a folder that holds anything but a `kind`, whole or begun."""
    if folder.exists() and not (folder / marker).exists():
        names = [path.name for path in folder.iterdir()]
        if any(name not in own and not name.startswith(".") for name in names):
            raise FloorcastError(f"{folder} is not empty and is not a {kind}")


def clear_drafts(folder: Path) -> None:
    """Remove what killed writers left at any depth. Hold a lock that covers all of `folder`."""
    for draft in list(folder.rglob(f"{PARTIAL}*")):
        remove(draft)


@contextlib.contextmanager
def undone_on_error() -> Iterator[Callable[[Path], Path]]:
    """Pass each path through the function given before making it; an error removes the new ones."""
    new: list[Path] = []

    def made(path: Path) -> Path:
        new.extend([place for place in (path, *path.parents) if not place.exists()][-1:])
        return path

    try:
        yield made
    except Exception:
        for path in new:
            remove(path)
        raise
