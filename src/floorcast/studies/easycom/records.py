"""EasyCom's JSON files, checked against the schemas that floorcast assumes."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError


@contextlib.contextmanager
def records(path: Path) -> Iterator[list[dict[str, Any]]]:
    """The file's list of objects. A missing key or wrong type inside the block names the file."""
    content = path.read_bytes()
    try:
        try:
            parsed = json.loads(content, strict=False)
        except UnicodeDecodeError:  # only the transcripts' text is not ASCII
            parsed = json.loads(content.decode("cp1252", "replace"), strict=False)
    except json.JSONDecodeError as error:
        raise FloorcastError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    if not isinstance(parsed, list) or not all(isinstance(record, dict) for record in parsed):
        raise FloorcastError(f"{path}: expected a JSON list of objects")
    try:
        yield parsed
    except KeyError as error:
        raise FloorcastError(f"{path}: an entry has no {error.args[0]}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise FloorcastError(f"{path}: {error}") from None
