"""Git LFS pointers: the small text files that a clone holds in place of data not yet fetched."""

from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.formats.files import reading

POINTER = b"version https://git-lfs"


def refuse_pointer(path: Path) -> None:
    with reading(path), path.open("rb") as file:
        if file.read(len(POINTER)) == POINTER:
            raise FloorcastError(
                f"{path} is a Git LFS pointer, not the data; fetch it with `git lfs pull`"
            )
