"""Compute a feature for every recording of a store that does not have it yet."""

import functools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.files import PARTIAL, remove
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.locks import sole_writer
from floorcast.store.store import Feature, Store
from floorcast.training.jobs import Workers

# What a worker builds its extractor from: the store, the kind, the options as JSON, the device.
Request = tuple[Path, str, str, str | None]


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
    request = (store.path, kind, json.dumps(options or {}, default=str), workers.device)
    try:
        with workers.started() as each:
            # A worker describes the feature, as its device decides the precision.
            ((usual_name, feature),) = each(_describe, [(request,)])
            name = name or usual_name
            with sole_writer(store.feature_home(name)):
                for draft in store.feature_home(name).glob(f"*/{PARTIAL}*"):
                    remove(draft)
                calls = [
                    (request, name, feature, recording)
                    for recording in store.names()
                    if not store.feature_folder(name, feature, recording).is_dir()
                ]
                for _ in tqdm(each(_extract_one, calls), name, len(calls), disable=None):
                    pass
                store.set_feature(name, feature)
    finally:
        _load.cache_clear()
    return name


def feature_identity(kind: str, extractor: BaseExtractor, store: Store) -> dict[str, Any]:
    """A plug-in's includes its code."""
    code = registry.plugin_code("features", kind)
    return extractor.identity(store) | ({"code": code} if code else {})


def _unhashed(options: Settings) -> dict[str, Any]:
    hashed = options.model_dump()
    given = {name: getattr(options, name) for name in options.model_fields_set - set(hashed)}
    return {k: str(v.resolve()) if isinstance(v, Path) else v for k, v in sorted(given.items())}


@functools.lru_cache(maxsize=1)
def _load(request: Request) -> tuple[BaseExtractor, Feature]:
    """A worker loads its weights once."""
    store_path, kind, options, device = request
    build = registry.find("features", kind).Extractor
    extractor = build(build.Options.parse(json.loads(options), f"extract {kind}"), device)
    return extractor, Feature(
        kind=kind,
        options=extractor.options.model_dump(mode="json"),
        identity=feature_identity(kind, extractor, Store(store_path, sealed=False)),
        origin=extractor.origin,
        oracle=extractor.oracle,
        given=_unhashed(extractor.options),
    )


def _describe(request: Request) -> tuple[str, Feature]:
    extractor, feature = _load(request)
    return extractor.stored_as or feature.kind, feature


def _extract_one(request: Request, name: str, feature: Feature, which: str) -> None:
    extractor, own = _load(request)
    if own.key != feature.key:
        first, here = (each.options | each.identity for each in (feature, own))
        differing = ", ".join(key for key in here if here[key] != first.get(key))
        raise FloorcastError(
            f"the workers differ in their {differing}; make them alike, with --set or on the nodes"
        )
    store = Store(request[0], sealed=False)
    recording = store.recording(which)

    def blocks() -> Iterator[Arrays]:
        with tqdm(desc=which, total=recording.rows, unit="row", leave=False, disable=None) as bar:
            for block in extractor.extract(store, recording):
                bar.update(len(next(iter(block.values()))))
                yield block

    store.write_arrays(name, feature, which, blocks())
