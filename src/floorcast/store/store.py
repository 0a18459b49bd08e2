"""A store: a corpus's recordings and the features computed from them.

    store.json                         the index; replacing it is what makes a change take effect
    recordings/ID/                     recording.json and the corpus's arrays
    features/NAME/feature.json         which version of an extracted feature is current
    features/NAME/KEY/ID/*.npy         one recording's arrays
    looks.json                         the ledger of looks at the test split

An ID is the hash of a recording's content and a KEY that of a feature's settings, so nothing is
ever rewritten. A feature's ID covers only the media unless the feature is an oracle: preparing
again keeps it, even with other labels.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from floorcast import registry
from floorcast.corpora.recording import Corpus, Recording
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json, read_versioned, write_json
from floorcast.formats.migrations import migrate_store
from floorcast.settings import Settings, digest
from floorcast.store.arrays import Arrays, read_arrays, write_rows
from floorcast.store.locks import clear_drafts, refuse_foreign, sole_writer, undone_on_error
from floorcast.store.recordings import (
    content_id,
    describe,
    media_id,
    read_recording,
    write_recording,
)

FORMAT_VERSION = 1
INDEX = "store.json"


class Feature(Settings):
    """Where a feature's arrays came from."""

    kind: str  # the extractor's name
    options: dict[str, Any] = {}
    given: dict[str, Any] = {}  # options that do not change the values, such as paths
    identity: dict[str, Any] = {}  # hashes of weights or of imported files
    origin: Literal["extracted", "imported"] = "extracted"
    oracle: bool = False  # made from labels, so a model that reads it cannot be deployed

    @property
    def key(self) -> str:
        return digest(self.model_dump(exclude={"given"}))


class Entry(NamedTuple):
    id: str
    split: str
    rows: int
    calibration: bool
    media: str = ""


class Store:
    """Test recordings are out of reach unless the store is opened with `sealed=False`."""

    def __init__(self, path: str | Path, *, sealed: bool = True) -> None:
        self.path, self.sealed = Path(path), sealed
        index = migrate_store(read_versioned(self.path / INDEX, "store", FORMAT_VERSION))
        self.corpus: str = index["corpus"]
        self.facts: dict[str, Any] = index["facts"]
        self.entries = {name: Entry(**entry) for name, entry in index["recordings"].items()}
        self.corpus_features: dict[str, dict[str, Any]] = index["features"]
        self._loaded: dict[str, Recording] = {}

    def names(self, split: str | None = None) -> list[str]:
        """The recordings of a split, of `calibration`, or all."""
        return [
            name
            for name, entry in self.entries.items()
            if split in (None, entry.split) or (split == "calibration" and entry.calibration)
        ]

    def recording(self, name: str) -> Recording:
        if name not in self._loaded:
            self._loaded[name] = read_recording(self.path / "recordings" / self._id(name))
        return self._loaded[name]

    def has_feature(self, name: str) -> bool:
        marker = self.path / "features" / name / "feature.json"
        return name in self.corpus_features or marker.is_file()

    def require_features(self, names: Iterable[str]) -> None:
        missing = [name for name in sorted(names) if not self.has_feature(name)]
        for reader in registry.names("readers"):  # a corpus's own features bear its reader's name
            if own := [name for name in missing if name.startswith(f"{reader}-")]:
                missing, command = own, f"prepare {reader} SOURCE -o {self.path}"
        else:
            command = f"extract {self.path} {' '.join(missing)}"
        if missing:
            raise FloorcastError(
                f"the store has no feature {', '.join(missing)}; run `floorcast {command}`"
            )

    def feature(self, name: str) -> Feature:
        """The current version: the corpus's own, or else the one last extracted."""
        if name in self.corpus_features:
            return Feature(**self.corpus_features[name])
        self.require_features([name])
        return Feature(**read_json(self.path / "features" / name / "feature.json"))

    def feature_home(self, name: str) -> Path:
        """The folder for the versions of a feature that is to be extracted."""
        if name in self.corpus_features:
            raise FloorcastError(f"the feature {name} came with the corpus; use another name")
        if not re.fullmatch(r"\w[\w-]*", name):
            raise FloorcastError(f"a feature's name has letters, digits, _ and - only, not {name}")
        return self.path / "features" / name

    def set_feature(self, name: str, feature: Feature) -> None:
        """Make this version current. Older ones stay for the runs that read them."""
        write_json(self.feature_home(name) / "feature.json", feature.model_dump(mode="json"))

    def feature_folder(self, name: str, feature: Feature, recording: str) -> Path:
        """It exists only once it is whole."""
        identifier = self._id(recording)
        if name in self.corpus_features:  # its key covers its values
            identifier = digest(recording)
        elif not feature.oracle:
            identifier = self.entries[recording].media or identifier
        return self.path / "features" / name / feature.key / identifier

    def arrays(self, name: str, recording: str, feature: Feature | None = None) -> Arrays:
        """A feature's memory-mapped [rows, ...] arrays. `valid` is there if some rows are not."""
        folder = self.feature_folder(name, feature or self.feature(name), recording)
        if not folder.is_dir():
            raise FloorcastError(
                f"{name} is missing for {recording}; run `floorcast extract` again"
            )
        return read_arrays(folder)

    def write_arrays(
        self,
        name: str,
        feature: Feature,
        recording: str,
        blocks: Iterable[Mapping[str, np.ndarray]],
    ) -> None:
        """Write one recording's arrays unless they are there already."""
        folder = self.feature_folder(name, feature, recording)
        if not folder.is_dir():
            write_rows(folder, blocks, self.entries[recording].rows, f"{name} of {recording}")

    def _id(self, name: str) -> str:
        if name not in self.entries:
            raise FloorcastError(f"the store has no recording {name}")
        if self.sealed and self.entries[name].split == "test":
            raise FloorcastError(f"{name} is a test recording, which only `floorcast test` scores")
        return self.entries[name].id


def write_store(path: Path, corpus: Corpus) -> Store:
    """Make or update a store. If this fails, the store is as it was."""
    return update_store(path, lambda _: corpus)


def update_store(
    path: Path,
    read: Callable[[Store | None], Corpus],
    approve: Callable[[Store, Corpus], None] | None = None,
) -> Store:
    """As `write_store`, where `read` gets the present store, unsealed, and no writer intervenes.

    `approve` has the last word before a change to an existing store takes effect.
    """
    refuse_foreign(path, INDEX, "store", own=("recordings", "features"))
    with sole_writer(path), undone_on_error() as made:
        old = Store(path, sealed=False) if (path / INDEX).exists() else None
        corpus = read(old)
        if old and old.corpus != corpus.name:
            raise FloorcastError(f"{path} is a store of {old.corpus}; choose another folder")
        entries = {}
        clear_drafts(path / "recordings")
        for recording in corpus.recordings:
            fields = describe(recording)
            entry = entries[recording.name] = Entry(
                content_id(fields),
                recording.split,
                recording.rows,
                recording.calibration,
                media_id(fields),
            )
            if not (folder := path / "recordings" / entry.id).is_dir():
                write_recording(made(folder), recording, fields)
        features = dict(old.corpus_features) if old else {}
        for name, imported in corpus.features.items():
            feature = Feature(kind=name, identity=imported.identity, origin="imported")
            features[name] = feature.model_dump(mode="json")
            clear_drafts(path / "features" / name)
            for which, arrays in imported.arrays.items():
                if not (folder := path / "features" / name / feature.key / digest(which)).is_dir():
                    write_rows(made(folder), [arrays], entries[which].rows, f"{name} of {which}")
        index = {
            "format_version": FORMAT_VERSION,
            "corpus": corpus.name,
            "facts": corpus.facts,
            "recordings": {name: entry._asdict() for name, entry in entries.items()},
            "features": features,
        }
        if old and approve:
            approve(old, corpus)
        write_json(path / INDEX, index)
    return Store(path)
