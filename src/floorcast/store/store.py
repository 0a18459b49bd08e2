"""A store: a corpus's recordings and the features computed from them.

    store.json                         the index; replacing it is what makes a change take effect
    recordings/ID/                     recording.json and the corpus's arrays
    features/NAME/feature.json         which version of an extracted feature is current
    features/NAME/KEY/ID/*.npy         one recording's arrays
    looks.json                         the ledger of looks at the test split

An ID is the hash of a recording's content and a KEY that of a feature's settings. So nothing is
ever rewritten, and preparing the same corpus again keeps every feature.
"""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from floorcast.corpora.recording import Clip, Corpus, Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, read_versioned, write_json
from floorcast.settings import Settings, digest
from floorcast.store.arrays import Arrays, read_arrays, write_rows
from floorcast.store.locks import refuse_foreign, sole_writer
from floorcast.timeline.rows import Span, Word

FORMAT_VERSION = 1
INDEX = "store.json"


class Feature(Settings):
    """Where a feature's arrays came from."""

    kind: str  # the extractor's name
    options: dict[str, Any] = {}
    identity: dict[str, Any] = {}  # hashes of weights or of imported files
    origin: Literal["extracted", "imported"] = "extracted"
    oracle: bool = False  # made from labels, so a model that reads it cannot be deployed

    @property
    def key(self) -> str:
        return digest(self.model_dump())


class Entry(NamedTuple):
    id: str
    split: str
    rows: int
    calibration: bool


class Store:
    """Test recordings are out of reach unless the store is opened with `sealed=False`."""

    def __init__(self, path: str | Path, *, sealed: bool = True) -> None:
        self.path, self.sealed = Path(path), sealed
        self._index = read_versioned(self.path / INDEX, "store", FORMAT_VERSION)
        self.corpus: str = self._index["corpus"]
        self.facts: dict[str, Any] = self._index["facts"]
        self.entries = {name: Entry(**entry) for name, entry in self._index["recordings"].items()}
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
            self._loaded[name] = _read_recording(self.path / "recordings" / self._id(name))
        return self._loaded[name]

    def feature(self, name: str) -> Feature:
        """The current version: the corpus's own, or else the one last extracted."""
        if name in self._index["features"]:
            return Feature(**self._index["features"][name])
        marker = self.path / "features" / name / "feature.json"
        if not marker.is_file():
            raise FloorcastError(
                f"the store has no feature {name}; see `floorcast extract --help` for making one"
            )
        return Feature(**json.loads(marker.read_bytes()))

    def feature_home(self, name: str) -> Path:
        """The folder for the versions of a feature that is to be extracted."""
        if name in self._index["features"]:
            raise FloorcastError(f"the feature {name} came with the corpus; use another name")
        if not re.fullmatch(r"\w[\w-]*", name):
            raise FloorcastError(f"a feature's name has letters, digits, _ and - only, not {name}")
        return self.path / "features" / name

    def set_feature(self, name: str, feature: Feature) -> None:
        """Make this version current. Older ones stay for the runs that read them."""
        write_json(self.feature_home(name) / "feature.json", feature.model_dump(mode="json"))

    def feature_folder(self, name: str, feature: Feature, recording: str) -> Path:
        """It exists only once it is whole."""
        return self.path / "features" / name / feature.key / self._id(recording)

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
    refuse_foreign(path, INDEX, "store", own=("recordings", "features"))
    with sole_writer(path):
        earlier = Store(path)._index["features"] if (path / INDEX).exists() else {}
        entries = {
            recording.name: Entry(
                _write_recording(path / "recordings", recording),
                recording.split,
                recording.rows,
                recording.calibration,
            )
            for recording in corpus.recordings
        }
        features = dict(earlier)
        for name, imported in corpus.features.items():
            feature = Feature(kind=name, identity=imported.identity, origin="imported")
            features[name] = feature.model_dump(mode="json")
            for recording, arrays in imported.arrays.items():
                folder = path / "features" / name / feature.key / entries[recording].id
                if not folder.is_dir():
                    write_rows(folder, [arrays], entries[recording].rows, f"{name} of {recording}")
        index = {
            "format_version": FORMAT_VERSION,
            "corpus": corpus.name,
            "facts": corpus.facts,
            "recordings": {name: entry._asdict() for name, entry in entries.items()},
            "features": features,
        }
        write_json(path / INDEX, index)
    return Store(path)


def _write_recording(parent: Path, recording: Recording) -> str:
    fields = {field.name: getattr(recording, field.name) for field in dataclasses.fields(recording)}
    fields["arrays"] = {
        name: hashlib.sha256(array.tobytes()).hexdigest()
        for name, array in recording.arrays.items()
    }
    text = json.dumps(fields, separators=(",", ":"))
    identifier = digest(text)
    if not (parent / identifier).is_dir():
        with atomic(parent / identifier) as draft:
            draft.mkdir()
            (draft / "recording.json").write_text(text)
            for name, array in recording.arrays.items():
                np.save(draft / f"{name}.npy", array)
    return identifier


def _read_recording(folder: Path) -> Recording:
    fields = json.loads((folder / "recording.json").read_bytes())
    speech = fields["speech"]
    restored = {
        "views": [View(name, mode, tuple(wearer)) for name, mode, wearer in fields["views"]],
        "speech": None if speech is None else list(map(Span._make, speech)),
        "words": list(map(Word._make, fields["words"])),
        "clips": list(map(Clip._make, fields["clips"])),
        "stretch_starts": tuple(fields["stretch_starts"]),
        "censored_rows": tuple(fields["censored_rows"]),
        "arrays": read_arrays(folder),
    }
    return Recording(**(fields | restored))
