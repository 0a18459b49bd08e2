"""What the features that render sound from recorded voices have in common."""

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
from floorcast.voice.train.scenes.channels import Sounds

LEVELS_PER_BEL = 23


class RenderedOptions(Settings):
    sounds: Path = Field(exclude=True)
    seed: int = 0


class RenderedExtractor(BaseExtractor):
    """Its options extend `RenderedOptions`."""

    @functools.cached_property
    def sounds(self) -> Sounds:
        return Sounds.read(self.options.sounds)

    def identity(self, store: Store) -> dict[str, Any]:
        return {"voices": file_digest(self.options.sounds / "voices" / "index.csv")}

    def generator(self, recording: Recording) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, zlib.crc32(recording.name.encode())])


def mel_bytes(sound: np.ndarray) -> np.ndarray:
    """[channels, samples] to [channels, rows, 10, 64] levels above silence."""
    return np.rint((log_mel(sound) - SILENCE) * LEVELS_PER_BEL).clip(0, 255).astype(np.uint8)
