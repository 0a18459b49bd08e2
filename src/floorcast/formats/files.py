"""Whole-or-nothing writes, and plain reads."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from floorcast.errors import FloorcastError

PARTIAL = ".partial-"


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a path at which to make a file or folder; it becomes `path` only if the block ends well.

    A file replaces an older one. A folder never replaces one that holds anything.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        for file in draft.rglob("*") if draft.is_dir() else [draft]:
            if file.is_file():
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
        os.replace(draft, path)
    except OSError as error:
        if error.filename is None or PARTIAL in str(error.filename):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        remove(draft)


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
    text = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None:
        raise FloorcastError(f"{path}: not a text file")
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
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
