"""From a corpus's files to a store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from floorcast.corpora.recording import Corpus
from floorcast.settings import import_kind
from floorcast.store.store import INDEX, Store, write_store

READERS = "floorcast.corpora.readers"


def prepare(
    corpus: str, source: str | Path, store: str | Path, options: Mapping[str, Any] | None = None
) -> Store:
    reader = import_kind(READERS, corpus)
    existing = None
    if (Path(store) / INDEX).exists():
        old = Store(store, sealed=False)
        existing = Corpus(old.corpus, [old.recording(name) for name in old.names()], old.facts)
    settings = reader.Options.parse(options or {}, f"prepare {corpus}")
    return write_store(Path(store), reader.prepare(Path(source), settings, existing))
