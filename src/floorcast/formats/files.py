"""Whole-or-nothing writes, and plain reads."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import Any

import charset_normalizer

from floorcast.errors import FloorcastError

PARTIAL = ".partial-"
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle")

_outputs: ContextVar[tuple[Path, ...]] = ContextVar("outputs", default=())


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a path at which to make a file or folder; it becomes `path` only if the block ends well.

    A file replaces an older one, and takes its permissions. A folder never replaces one that holds
    anything.
    """
    if path.name in ("", "..") or same_file(path, Path()):
        raise FloorcastError(f"{path} is a folder that cannot be replaced; give a name inside it")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        if path.is_file():
            draft.touch(0o600)  # it may be private
        yield draft
        for file in draft.rglob("*") if draft.is_dir() else [draft]:
            if file.is_file():
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
        if path.exists():
            _copy_permissions(path, draft)
        os.replace(draft, path)
    except OSError as error:
        if error.filename is None or PARTIAL in str(error.filename):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        remove(draft)


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        for owner in [(-1, old.stat().st_gid), (old.stat().st_uid, -1)]:
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(new, *owner)
    with contextlib.suppress(PermissionError):  # some file systems have no permissions
        shutil.copymode(old, new)


def same_file(one: Path, other: Path) -> bool:
    """Through any link or spelling, and whether or not it exists yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


@contextlib.contextmanager
def replacing(output: Path) -> Iterator[None]:
    """Refuse to read `output` inside the block, so that no input of any origin is lost to it."""
    token = _outputs.set((*_outputs.get(), output))
    try:
        yield
    finally:
        _outputs.reset(token)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Every input is read inside this, which names one that is missing or unreadable."""
    for output in _outputs.get():
        if same_file(output, path):
            raise FloorcastError(f"{output} is an input; write to another file")
    try:
        yield
    except OSError as error:
        raise FloorcastError(f"{path}: {error.strerror or error}") from None


def is_hidden(relative: PurePath) -> bool:
    """Editors and systems keep their copies of users' files in such places."""
    return any(part.startswith(".") or part in SYSTEM_FOLDERS for part in relative.parts)


def visible_files(folder: Path) -> list[Path]:
    """At any depth, in order."""
    found = sorted(folder.rglob("*"))
    return [path for path in found if not is_hidden(path.relative_to(folder)) and path.is_file()]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_text(path: Path) -> str:
    """A user's text file, in any of the encodings that editors and spreadsheets save."""
    with reading(path):
        return decode_text(path.read_bytes(), path)


def decode_text(content: bytes, name: object) -> str:
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None:
        raise FloorcastError(f"{name}: not a text file")
    return str(text)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise FloorcastError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The JSON file that marks a folder as a store, run or model.

    Its format may be 1 to `version`. The caller migrates an older one.
    """
    content = read_json(path) if path.is_file() else None
    found = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(content, dict) or type(found) is not int or found < 1:
        raise FloorcastError(f"{path.parent} is not a {kind}: it has no valid {path.name}")
    if found > version:
        raise FloorcastError(
            f"{path.parent} is a {kind} of format {found}, and this release "
            f"reads up to format {version}: upgrade floorcast"
        )
    return content


def file_digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
