"""From a corpus's files to a store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from floorcast import registry
from floorcast.corpora.recording import Corpus
from floorcast.errors import FloorcastError
from floorcast.formats.transcripts import listing
from floorcast.store.ledger import record_unsealing
from floorcast.store.store import Store, update_store


def prepare(
    corpus: str,
    source: str | Path,
    store: str | Path,
    options: Mapping[str, Any] | None = None,
    *,
    drop: bool = False,
    unseal: bool = False,
) -> Store:
    """A store loses recordings only with `drop`, and any leave `test` only with `unseal`."""
    reader = registry.find("readers", corpus)
    settings = reader.Options.parse(options or {}, f"prepare {corpus}")

    def read(old: Store | None) -> Corpus:
        existing = old and Corpus(old.corpus, list(map(old.recording, old.names())), old.facts)
        return reader.prepare(Path(source), settings, existing)

    def approve(old: Store, new: Corpus) -> None:
        splits = {recording.name: recording.split for recording in new.recordings}
        dropped = [name for name in old.names() if name not in splits]
        unsealed = [
            f"{name} ({splits.get(name, 'dropped')})"
            for name in old.names("test")
            if splits.get(name) != "test"
        ]
        refusals = []
        if dropped and not drop:
            refusals.append(
                f"drop {len(dropped)} of the store's recordings, which {source} does not give: "
                f"{listing(dropped)}. If you mean that, give --drop"
            )
        if unsealed and not unseal:
            refusals.append(
                f"take recordings out of the test split: {listing(unsealed)}. "
                "If you mean that, give --unseal, which the ledger counts as a look"
            )
        if refusals:
            raise FloorcastError(f"this would {'. It would also '.join(refusals)}")
        if unsealed:
            record_unsealing(old, f"prepare unsealed {', '.join(unsealed)}")

    return update_store(Path(store), read, approve)
