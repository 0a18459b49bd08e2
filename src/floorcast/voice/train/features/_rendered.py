"""What the features that render sound from a bank of voices have in common."""

import functools
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import file_digest
from floorcast.frontend.logmel import SILENCE, log_mel
from floorcast.settings import Settings
from floorcast.store.store import Store
from floorcast.voice.train.scenes.channels import Bank

LEVELS_PER_BEL = 23


class BankOptions(Settings):
    bank: Path = Field(exclude=True)
    seed: int = 0


class BankExtractor(BaseExtractor):
    """Its options extend `BankOptions`."""

    @functools.cached_property
    def bank(self) -> Bank:
        return Bank.read(self.options.bank)

    def identity(self, store: Store) -> dict[str, Any]:
        return {"voices": file_digest(self.options.bank / "voices" / "index.csv")}

    def generator(self, recording: Recording) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, zlib.crc32(recording.name.encode())])


def mel_bytes(sound: np.ndarray) -> np.ndarray:
    """[channels, samples] to [channels, rows, 10, 64] levels above silence."""
    return np.rint((log_mel(sound) - SILENCE) * LEVELS_PER_BEL).clip(0, 255).astype(np.uint8)
