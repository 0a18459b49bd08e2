"""A published corpus, zipped or unpacked."""

import collections
import contextlib
import functools
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from floorcast.errors import FloorcastError
from floorcast.formats.files import is_hidden, reading, visible_files

Reader = Callable[[], bytes]
MAX_UNPACKED_GB = 4


@contextlib.contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """A folder as it is, or a zip's files in a temporary one. Errors name the zip."""
    if source.is_dir():
        yield source
        return
    with _opened(source) as archive, tempfile.TemporaryDirectory() as temporary:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_GB * 1e9:
            raise FloorcastError(f"{source} unpacks to over {MAX_UNPACKED_GB} GB: unzip it first")
        archive.extractall(temporary)
        top = [path for path in Path(temporary).iterdir() if not is_hidden(Path(path.name))]
        try:
            yield top[0] if len(top) == 1 and top[0].is_dir() else Path(temporary)
        except FloorcastError as error:
            raise FloorcastError(str(error).replace(temporary, str(source))) from None


@contextlib.contextmanager
def members(source: Path) -> Iterator[dict[str, Reader]]:
    """A reader for each file at any depth, by the file's own name. Hidden files are left out."""
    if source.is_dir():
        yield _by_name(source, [(path.name, path.read_bytes) for path in visible_files(source)])
        return
    with _opened(source) as archive:
        files: list[tuple[str, Callable[[], bytes]]] = [
            (path.name, functools.partial(archive.read, name))
            for name in archive.namelist()
            if not is_hidden(path := PurePosixPath(name)) and not name.endswith("/")
        ]
        yield _by_name(source, files)


@contextlib.contextmanager
def _opened(source: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with reading(source):
            archive = zipfile.ZipFile(source)
        with archive:
            yield archive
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
