"""A folder of named arrays: written whole or not at all, read memory-mapped."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic

Arrays = dict[str, np.ndarray]
COPY_ROWS = 1024


def read_arrays(folder: Path) -> Arrays:
    return {path.stem: np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))}


def write_rows(
    folder: Path, blocks: Iterable[Mapping[str, np.ndarray]], rows: int, what: str
) -> None:
    """Write consecutive blocks of [n, ...] arrays that add up to `rows`, in constant memory."""
    with atomic(folder) as draft, contextlib.ExitStack() as stack:
        draft.mkdir()
        files: dict[str, tuple[BinaryIO, np.dtype]] = {}
        written: dict[str, int] = {}
        for block in blocks:
            for name, array in block.items():
                if name not in files:
                    file = stack.enter_context((draft / f"{name}.npy").open("wb"))
                    shape = (rows, *array.shape[1:])
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
                    files[name], written[name] = (file, array.dtype), 0
                for start in range(0, len(array), COPY_ROWS):
                    part = np.asarray(array[start : start + COPY_ROWS], files[name][1])
                    if part.dtype.kind == "f" and not np.isfinite(part).all():
                        row = written[name] + start + np.argwhere(~np.isfinite(part))[0, 0]
                        raise FloorcastError(f"{what}: {name} is NaN or infinite at row {row}")
                    files[name][0].write(part.tobytes())
                written[name] += len(array)
        if set(written.values()) != {rows}:
            raise FloorcastError(f"{what}: expected {rows} rows, got {written}")
