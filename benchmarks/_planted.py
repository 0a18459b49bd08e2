"""Made-up sessions of EasyCom's size, whose wide states drift and may hold a planted signal."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy.signal import lfilter

from floorcast.corpora.recording import Corpus, ImportedFeature, Recording, View
from floorcast.store.store import Feature, Store, write_store
from floorcast.timeline.rows import ROW_MS, Span

LAYERS, SCENE_WIDTH, SENSES_WIDTH = 4, 64, 256
SIGNAL_HORIZON = 2
UNSEEN = 9  # sessions that only a ridge is ever given, kept from every run as `test`


class Planting(NamedTuple):
    strength: float  # the class's step along its direction, in units of the white noise
    kind: Literal["linear", "sign-flipped"] = "linear"
    width: int = 2048


def drift(rng: np.random.Generator, rows: int, width: int, span: float) -> np.ndarray:
    """Of unit variance, and alike over about `span` rows."""
    keep, noise = 1 - 1 / span, rng.standard_normal((width, rows + 1), np.float32)
    filtered, _ = lfilter([(1 - keep**2) ** 0.5], [1, -keep], noise[:, 1:], zi=noise[:, :1])
    return filtered.T.astype(np.float32)


def session(name: str, split: str, rows: int, rng: np.random.Generator) -> Recording:
    spans, now, speaker = [], 0.0, 0
    while now < (rows - 60) * ROW_MS:
        length = min(rng.lognormal(7.2, 0.8), 10_000)
        spans.append(Span("ABCD"[speaker], round(now), round(now + length)))
        stays = rng.random() < 0.4
        now += length + (
            rng.uniform(250, 1200) if stays else max(rng.normal(400, 600), -length / 2)
        )
        speaker = speaker if stays else (speaker + rng.integers(1, 4)) % 4
    return Recording(name, split, rows, [View("wearer", "group", ("A",))], spans)  # type: ignore[arg-type]


def sessions_store(path: Path, rows: int) -> Store:
    """Nine training sessions and three to score, with `senses`: a noisy view of who speaks now."""
    rng = np.random.default_rng(0)
    splits = ["train"] * 9 + ["select"] * 3 + ["test"] * UNSEEN
    recordings = [session(f"session{at:02}", split, rows, rng) for at, split in enumerate(splits)]
    directions, senses = rng.standard_normal((2, SENSES_WIDTH)) / SENSES_WIDTH**0.5, {}
    for recording in recordings:
        labels = recording.labels(recording.views[0])
        values = 3 * np.stack([labels.wearer, labels.others], 1) @ directions
        values += rng.standard_normal(values.shape) + 0.7 * drift(rng, rows, SENSES_WIDTH, 30)
        senses[recording.name] = {"values": values.astype(np.float32)}
    features = {"senses": ImportedFeature({"rows": rows}, senses)}
    return write_store(path, Corpus("planted", recordings, {"synthetic": True}, features))


def plant(store: Store, planting: Planting, unseen: bool = False) -> None:
    """Make these the store's `omni` states."""
    width, rng = planting.width, np.random.default_rng(1)
    feature = Feature(kind="omni", identity=planting._asdict(), origin="imported")
    scene = rng.standard_normal((SCENE_WIDTH, width), np.float32) / SCENE_WIDTH**0.5
    directions = rng.standard_normal((3, width), np.float32) / width**0.5
    store = Store(store.path, sealed=False)
    for recording in map(store.recording, store.names()[: None if unseen else -UNSEEN]):
        rows = recording.rows
        classes = recording.labels(recording.views[0]).future()[0][:, SIGNAL_HORIZON]
        signs = rng.choice([-1, 1] if planting.kind == "sign-flipped" else [1], (rows, 1))
        states = rng.standard_normal((rows, width), np.float32) + 0.7 * drift(rng, rows, width, 200)
        states += 2 * drift(rng, rows, SCENE_WIDTH, 50) @ scene + rng.standard_normal(width, "f4")
        states += planting.strength * signs.astype("f4") * directions[classes]
        layers = [np.roll(states, layer, 1) for layer in range(LAYERS)]
        arrays = {
            "states": np.stack([(2 * states + own) / 3 for own in layers], 1, dtype=np.float16),
            "phase": (np.arange(rows) % 10 + 1).astype(np.int8),
            "valid": np.ones(rows, bool),
        }
        store.write_arrays("omni", feature, recording.name, [arrays])
    store.set_feature("omni", feature)
