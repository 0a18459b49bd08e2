"""A run's frozen reader, and what it makes of each recording's words."""

import shutil
from pathlib import Path

import numpy as np

from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, file_digest
from floorcast.runtime.manifest import BUNDLED, READER
from floorcast.store.runs import Run
from floorcast.voice.reader import Reader


def adopt_reader(run: Run) -> None:
    """Keep a copy: the reader of the run given as `base`, or else the bundled one."""
    if not (run.path / READER).exists():
        base = run.recipe.base
        home = Path(base) if base and Path(base).is_dir() else BUNDLED
        if not (home / READER).exists():
            raise FloorcastError(f"{home} has no reader; give a finished run of `reader` as --base")
        with atomic(run.path / READER) as draft:
            shutil.copyfile(home / READER, draft)


class Readings:
    def __init__(self, run: Run) -> None:
        self._reader = Reader(run.path / READER, threads=1)
        self._read: dict[str, np.ndarray] = {}
        self.facts = {"reader": file_digest(run.path / READER)}

    def of(self, recording: Recording) -> np.ndarray:
        if recording.name not in self._read:
            self._read[recording.name] = self._reader.read(recording.words, {})
        return self._read[recording.name]
