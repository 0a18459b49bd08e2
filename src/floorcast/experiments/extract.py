"""Compute a feature for every recording of a store that does not have it yet."""

import functools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from floorcast.experiments.jobs import Workers
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import PARTIAL, remove
from floorcast.settings import Settings, import_kind
from floorcast.store.arrays import Arrays
from floorcast.store.locks import sole_writer
from floorcast.store.store import Feature, Store


def extract(
    store_path: str | Path,
    kind: str,
    options: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
    workers: Workers | None = None,
) -> str:
    """Store the feature, and return its name. This fits nothing, so it reads `test` too."""
    store, workers = Store(store_path, sealed=False), workers or Workers()
    recipe = (kind, json.dumps(options or {}, default=str), workers.device)
    try:
        extractor = _extractor(*recipe)
        name = name or extractor.stored_as or kind
        feature = Feature(
            kind=kind,
            options=extractor.options.model_dump(mode="json"),
            identity=extractor.identity(store),
            origin=extractor.origin,
            oracle=extractor.oracle,
            given=_unhashed(extractor.options),
        )
        with sole_writer(store.feature_home(name)):
            for draft in store.feature_home(name).glob(f"*/{PARTIAL}*"):
                remove(draft)
            calls = [
                (store.path, recipe, name, feature, recording)
                for recording in store.names()
                if not store.feature_folder(name, feature, recording).is_dir()
            ]
            for _ in tqdm(workers.map(_extract_one, calls), name, len(calls), disable=None):
                pass
            store.set_feature(name, feature)
    finally:
        _extractor.cache_clear()
    return name


def _unhashed(options: Settings) -> dict[str, Any]:
    hashed = options.model_dump()
    given = {name: getattr(options, name) for name in options.model_fields_set - set(hashed)}
    return {k: str(v.resolve()) if isinstance(v, Path) else v for k, v in sorted(given.items())}


@functools.lru_cache(maxsize=1)
def _extractor(kind: str, options: str, device: str | None) -> BaseExtractor:
    """A worker loads its weights once."""
    extractor = import_kind("floorcast.features", kind).Extractor
    return extractor(extractor.Options.parse(json.loads(options), f"extract {kind}"), device)


def _extract_one(
    store_path: Path, recipe: tuple[str, str, str | None], name: str, feature: Feature, which: str
) -> None:
    store = Store(store_path, sealed=False)
    recording = store.recording(which)

    def blocks() -> Iterator[Arrays]:
        with tqdm(desc=which, total=recording.rows, unit="row", leave=False, disable=None) as bar:
            for block in _extractor(*recipe).extract(store, recording):
                bar.update(len(next(iter(block.values()))))
                yield block

    store.write_arrays(name, feature, which, blocks())
