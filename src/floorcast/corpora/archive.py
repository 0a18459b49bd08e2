"""A published corpus, zipped or unpacked."""

import contextlib
import functools
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from floorcast.errors import FloorcastError


@contextlib.contextmanager
def members(source: Path) -> Iterator[dict[str, Callable[[], bytes]]]:
    """A reader for each file at any depth, by the file's own name."""
    if source.is_dir():
        yield {path.name: path.read_bytes for path in sorted(source.rglob("*")) if path.is_file()}
        return
    try:
        with zipfile.ZipFile(source) as archive:
            yield {
                PurePosixPath(name).name: functools.partial(archive.read, name)
                for name in archive.namelist()
            }
    except zipfile.BadZipFile as error:
        raise FloorcastError(f"{source}: not a folder or a whole zip file ({error})") from None
