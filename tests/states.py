"""Made-up global states, and clips to extract them from."""

import zlib

import numpy as np

from floorcast.corpora.recording import Clip
from floorcast.corpora.render.encoding import write_video
from floorcast.store.store import Feature, Store


def noise(recording, layers=4, width=16):
    rng = np.random.default_rng(zlib.crc32(recording.name.encode()))
    return rng.standard_normal((recording.rows, layers, width), np.float32)


def plant_states(store, make=None, name="omni", valid=None):
    """Store `make(recording)`, or noise, as a feature with Omni's arrays."""
    store, make = Store(store.path, sealed=False), make or noise
    feature = Feature(kind="omni", identity={"made_by": make.__name__}, origin="imported")
    for recording in map(store.recording, store.names()):
        phase = np.concatenate([np.arange(len(rows)) % 10 + 1 for rows in recording.stretches])
        kept = valid(recording) if valid else np.ones(recording.rows, bool)
        arrays = {"states": make(recording), "phase": (phase * kept).astype(np.int8), "valid": kept}
        store.write_arrays(name, feature, recording.name, [arrays])
    store.set_feature(name, feature)


def clip(path, first_row, rows, banner=0):
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    pictures = rng.integers(256, size=(4 * rows, 36, 64 + banner, 3), dtype=np.uint8)
    loudness = np.repeat(rng.random(rows) ** 3, 3200) / 4
    sound = (loudness * rng.standard_normal((2, rows * 3200))).astype(np.float32)
    write_video(path, pictures, (64 + banner, 36), sound, 16000)
    return Clip(first_row, rows, str(path), str(path), banner=banner)
