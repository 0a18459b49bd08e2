"""From a corpus's files to a store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from floorcast.corpora.recording import Corpus
from floorcast.settings import import_kind
from floorcast.store.store import Store, update_store

READERS = "floorcast.corpora.readers"


def prepare(
    corpus: str, source: str | Path, store: str | Path, options: Mapping[str, Any] | None = None
) -> Store:
    reader = import_kind(READERS, corpus)
    settings = reader.Options.parse(options or {}, f"prepare {corpus}")

    def read(old: Store | None) -> Corpus:
        existing = old and Corpus(old.corpus, list(map(old.recording, old.names())), old.facts)
        return reader.prepare(Path(source), settings, existing)

    return update_store(Path(store), read)
