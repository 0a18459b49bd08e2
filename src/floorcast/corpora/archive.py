"""A published corpus, zipped or unpacked."""

import collections
import contextlib
import functools
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from floorcast.errors import FloorcastError
from floorcast.formats.files import is_hidden, reading, visible_files

Reader = Callable[[], bytes]


@contextlib.contextmanager
def members(source: Path) -> Iterator[dict[str, Reader]]:
    """A reader for each file at any depth, by the file's own name. Hidden files are left out."""
    if source.is_dir():
        yield _by_name(source, [(path.name, path.read_bytes) for path in visible_files(source)])
        return
    try:
        with reading(source):
            archive = zipfile.ZipFile(source)
        with archive:
            files = [
                (path.name, functools.partial(archive.read, name))
                for name in archive.namelist()
                if not is_hidden(path := PurePosixPath(name)) and not name.endswith("/")
            ]
            yield _by_name(source, files)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise FloorcastError(f"{source}: not a folder or a whole zip file ({error})") from None


def _by_name(source: Path, files: list[tuple[str, Reader]]) -> dict[str, Reader]:
    copies = collections.defaultdict(list)
    for name, reader in files:
        copies[name].append(reader)

    def read(name: str) -> bytes:
        content, *others = {reader() for reader in copies[name]}
        if others:
            raise FloorcastError(f"{source} holds different files named {name}; keep one")
        return content

    return {name: functools.partial(read, name) for name in copies}
