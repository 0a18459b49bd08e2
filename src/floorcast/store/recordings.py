"""A recording on disk, and the hashes under which it and its features are kept."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.corpora.recording import Clip, Recording, View
from floorcast.formats.files import atomic
from floorcast.settings import digest
from floorcast.store.arrays import read_arrays
from floorcast.timeline.rows import Span, Word

LABEL_ARRAYS = ("classes", "speech_text", "speech_targets")
SAMPLED_BYTES = 1 << 16


def describe(recording: Recording) -> dict[str, Any]:
    """Its fields, with a hash in place of each array."""
    fields = {field.name: getattr(recording, field.name) for field in dataclasses.fields(recording)}
    fields["arrays"] = {
        name: hashlib.sha256(array.tobytes()).hexdigest()
        for name, array in recording.arrays.items()
    }
    return fields


def content_id(fields: dict[str, Any]) -> str:
    return digest(_text(fields))


def media_id(fields: dict[str, Any]) -> str:
    """Covers what an extractor may read, so it survives new labels and a move of the files.

    It is empty for a recording without media.
    """
    if not fields["clips"]:
        return ""
    clips = [[_fingerprint(x) if isinstance(x, str) else x for x in c] for c in fields["clips"]]
    arrays = {name: value for name, value in fields["arrays"].items() if name not in LABEL_ARRAYS}
    return digest([clips, arrays, *(fields[key] for key in ("name", "stretch_starts", "words"))])


def write_recording(folder: Path, recording: Recording, fields: dict[str, Any]) -> None:
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / "recording.json").write_text(_text(fields))
        for name, array in recording.arrays.items():
            np.save(draft / f"{name}.npy", array)


def read_recording(folder: Path) -> Recording:
    fields = json.loads((folder / "recording.json").read_bytes())
    speech = fields["speech"]
    restored = {
        "views": [View(name, mode, tuple(wearer)) for name, mode, wearer in fields["views"]],
        "speech": None if speech is None else list(map(Span._make, speech)),
        "words": list(map(Word._make, fields["words"])),
        "clips": list(map(Clip._make, fields["clips"])),
        "stretch_starts": tuple(fields["stretch_starts"]),
        "censored_rows": tuple(fields["censored_rows"]),
        "arrays": read_arrays(folder),
    }
    return Recording(**(fields | restored))


def _text(fields: dict[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _fingerprint(name: str) -> str:
    """A file's size and a sample from its middle: hashing hours of video would take minutes."""
    path = Path(name)
    if not path.is_file():
        return name
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - SAMPLED_BYTES) // 2)
        return f"{size} {hashlib.sha256(file.read(SAMPLED_BYTES)).hexdigest()}"
