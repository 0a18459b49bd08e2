"""Made-up global states."""

import zlib

import numpy as np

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
