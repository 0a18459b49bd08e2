"""Omni states made elsewhere: a folder with RECORDING.npz for each recording that has any.

rows     [N]                  which rows, from 0, in any order
states   [N, layers, width]   or [N, width] for one layer
phase    [N]                  ten values at most, in any numbering
valid    [N]                  optional
"""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.settings import Settings, digest
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store

PHASES = np.arange(1, 11)
BLOCK_ROWS = 1024
STATES_FORM = ("f", 3, "floats of shape [N, layers, width]")
INDEX_FORM = ("biuf", 1, "numbers of shape [N]")


class ImportOptions(Settings):
    source: Path = Field(exclude=True)  # a folder, or one recording's file


class Extractor(BaseExtractor):
    Options = ImportOptions
    origin = "imported"
    stored_as = "omni"

    def __init__(self, options: ImportOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        source = options.source
        source.stat()
        found = sorted(source.iterdir()) if source.is_dir() else [source]
        self.files = {
            path.stem: path
            for path in found
            if path.suffix.lower() == ".npz" and not path.name.startswith(".")
        }
        if not self.files:
            raise FloorcastError(f"{source} has no RECORDING.npz of states")
        self.last_rows: dict[str, int] = {}
        forms, phases = {}, []
        for name, path in self.files.items():
            arrays = _read(path)
            self.last_rows[name] = arrays["rows"].max(initial=-1)
            forms[arrays["states"].shape[1:], arrays["states"].dtype == np.float16] = path
            phases.append(arrays["phase"][arrays["valid"]])
        if len(shapes := {shape: path.name for (shape, _), path in forms.items()}) > 1:
            raise FloorcastError(f"{source}: the states' shapes differ: {shapes}")
        (self.shape,) = shapes
        self.dtype = np.float16 if all(half for _, half in forms) else np.float32
        given = np.unique(np.concatenate(phases))
        if not 0 < len(given) <= len(PHASES):
            raise FloorcastError(
                f"{source}: valid rows have {len(given)} phases, not 1 to 10 kinds"
            )
        self.phases = PHASES if np.isin(given, PHASES).all() else given

    def identity(self, store: Store) -> dict[str, Any]:
        for name, path in self.files.items():
            if name not in store.entries:
                raise FloorcastError(
                    f"{path}: the store has no recording {name}; its first is {store.names()[0]}"
                )
            if self.last_rows[name] >= store.entries[name].rows:
                raise FloorcastError(
                    f"{path} has a state for row {self.last_rows[name]}, but the rows of {name} "
                    f"are 0 to {store.entries[name].rows - 1}"
                )
        files = digest({name: file_digest(path) for name, path in self.files.items()})
        return {"files": files, "phases": self.phases.tolist()}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        given = _read(self.files[recording.name]) if recording.name in self.files else None
        place = np.full(recording.rows, -1)
        if given:
            place[given["rows"][given["valid"]]] = np.flatnonzero(given["valid"])
        for start in range(0, recording.rows, BLOCK_ROWS):
            block = place[start : start + BLOCK_ROWS]
            valid = block >= 0
            states = np.zeros((len(block), *self.shape), self.dtype)
            phase = np.zeros(len(block), np.int8)
            if given:
                states[valid] = given["states"][block[valid]]
                phase[valid] = 1 + np.searchsorted(self.phases, given["phase"][block[valid]])
            yield {"states": states, "phase": phase, "valid": valid}


def _read(path: Path) -> Arrays:
    try:
        with path.open("rb") as opened, np.lib.npyio.NpzFile(opened) as file:
            arrays = {key: file[key] for key in ("rows", "states", "phase", "valid") if key in file}
            names = ", ".join(file)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise FloorcastError(f"{path}: not an .npz of plain arrays, or damaged") from None
    for key in ("rows", "states", "phase"):
        if key not in arrays:
            raise FloorcastError(f"{path} has no array `{key}`; it has {names}")
    rows = arrays["rows"]
    arrays.setdefault("valid", np.ones(rows.shape, bool))
    if arrays["states"].ndim == 2:
        arrays["states"] = arrays["states"][:, None]
    for key, array in arrays.items():
        kinds, dimensions, form = STATES_FORM if key == "states" else INDEX_FORM
        if array.dtype.kind not in kinds or array.ndim != dimensions or len(array) != rows.size:
            raise FloorcastError(
                f"{path}: `{key}` must be {form} with N = {rows.size}, "
                f"not {array.dtype} {list(array.shape)}"
            )
    if not ((rows >= 0) & (rows < 2**31) & (rows == np.floor(rows))).all():
        raise FloorcastError(f"{path}: `rows` must be whole numbers from 0")
    if len(np.unique(rows)) < len(rows):
        raise FloorcastError(f"{path}: `rows` names a row twice")
    valid = arrays["valid"] > 0
    finite = np.isfinite(arrays["states"]).all(axis=(1, 2)) & np.isfinite(arrays["phase"])
    for row in rows[valid & ~finite]:
        raise FloorcastError(f"{path}: row {row} is valid, but has NaN or infinite values")
    return arrays | {"rows": rows.astype(np.int64), "valid": valid}
