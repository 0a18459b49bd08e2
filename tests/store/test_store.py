import json
import os

import numpy as np
import pytest

from floorcast.corpora.recording import Corpus, ImportedFeature
from floorcast.errors import FloorcastError
from floorcast.store.locks import sole_writer
from floorcast.store.store import Feature, Store, write_store
from tests.factories import recording
from tests.trees import snapshot


def test_a_recording_comes_back_as_it_went_in(tmp_path):
    made = recording("talk", "train", 0, stretch_starts=(0, 40), censored_rows=(7,))
    assert write_store(tmp_path, Corpus("made-up", [made])).recording("talk") == made


def test_a_write_that_fails_halfway_leaves_the_store_as_it_was(store, tmp_path):
    values = {"a": {"values": np.zeros((300, 2))}, "b": {"values": np.full((300, 2), np.nan)}}
    recordings = [recording(name, "train", 9) for name in values]
    corpus = Corpus(store.corpus, recordings, features={"given": ImportedFeature({}, values)})
    before = snapshot(tmp_path)
    for path in (store.path, tmp_path / "new"):
        with pytest.raises(FloorcastError, match="given of b"):
            write_store(path, corpus)
    assert snapshot(tmp_path) == before


def test_another_corpus_a_foreign_folder_and_a_second_writer_are_refused(store, tmp_path):
    corpus = Corpus("other", [recording("talk", "train", 0)])
    with pytest.raises(FloorcastError, match="is a store of made-up"):
        write_store(store.path, corpus)
    with pytest.raises(FloorcastError, match="is not a store"):
        write_store(tmp_path, corpus)
    with sole_writer(store.path), pytest.raises(FloorcastError, match="another floorcast process"):
        write_store(store.path, corpus)


def test_a_sealed_store_gives_nothing_of_a_test_recording(store):
    (name,), feature = store.names("test"), Feature(kind="zeros")
    unsealed = Store(store.path, sealed=False)
    unsealed.write_arrays("zeros", feature, name, [{"values": np.zeros(150)}])
    assert unsealed.arrays("zeros", name, feature)["values"].shape == (150,)
    for read in (store.recording, lambda name: store.arrays("zeros", name, feature)):
        with pytest.raises(FloorcastError, match="test recording"):
            read(name)


def test_a_newer_format_is_refused(store):
    index = store.path / "store.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format_version": 99}))
    with pytest.raises(FloorcastError, match="format 99"):
        Store(store.path)


def test_a_lock_is_closed_before_it_is_deleted(tmp_path, monkeypatch):
    """Windows refuses to delete a file that is open."""
    unlink, folder, open_when_deleted = os.unlink, tmp_path / "new", []

    def watched(path, **options):
        links = (os.path.realpath(f"/dev/fd/{fd}") for fd in os.listdir("/dev/fd"))
        open_when_deleted.extend(link for link in links if link.startswith(str(folder / ".lock")))
        unlink(path, **options)

    monkeypatch.setattr(os, "unlink", watched)
    with sole_writer(folder):
        pass
    assert not folder.exists()
    assert open_when_deleted == []
