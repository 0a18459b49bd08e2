import json

import pytest

from floorcast.annotations.opportunities import moments
from floorcast.annotations.table import Annotation, Annotations, add_annotations
from floorcast.corpora.recording import Corpus
from floorcast.formats.files import write_json
from floorcast.metrics.results import read_metrics
from floorcast.store.ledger import entries, looks
from floorcast.store.store import Store, write_store
from tests.factories import recording
from tests.trees import snapshot


def write_labels(path, store, every=2, names=("talk3", "talk5")):
    talks = map(Store(store.path, sealed=False).recording, names)
    found = [moment for talk in talks for moment in moments(talk, None)]
    path.unlink(missing_ok=True)
    add_annotations(
        path,
        [
            Annotation(m, "no" if at % every else "yes", "person", "me")
            for at, m in enumerate(found)
        ],
    )
    return path


@pytest.fixture
def labels(store, tmp_path):
    return write_labels(tmp_path / "labels.csv", store)


@pytest.fixture
def audit(labels, store, cli, tmp_path):
    cli("audit", "draw", labels, "--store", store.path, "-o", tmp_path / "audit")
    return tmp_path / "audit"


@pytest.fixture
def frozen(command, cli, tmp_path):
    def make(name="run", **scoring):
        settings = [f"--set=scoring.{key}='{path}'" for key, path in scoring.items()]
        cli(*command(tmp_path / name, "--set=modes=['group']", *settings))
        cli("freeze", tmp_path / name)
        return tmp_path / name

    return make


def on_test(run):
    lines = read_metrics(run / "metrics.csv")
    return {line[:6]: (repr(line.value), line.note) for line in lines if line.split == "test"}


def test_annotations_and_their_audit_are_frozen_too(frozen, labels, audit, store, cli, refused):
    run = frozen(annotations=labels, audit=audit)
    write_labels(labels, store, every=3)
    assert f"annotations at {labels} changed" in refused("test", run)
    write_labels(labels, store)
    write_json(audit / "results.json", [{"plan": "", "passed": True}])
    assert f"audit at {audit} changed" in refused("test", run)
    assert looks(store) == []
    (audit / "results.json").unlink()
    labels.write_text(labels.read_text("utf-8-sig"), "utf-16", newline="\r\n")  # only saved again
    cli("test", run)


def test_a_run_frozen_without_those_hashes_stays_valid(frozen, labels, cli):
    run = frozen(annotations=labels)
    seal = json.loads((run / "frozen.json").read_text())
    del seal["hashes"]["annotations"]
    write_json(run / "frozen.json", seal)
    cli("test", run)


def test_stored_forecasts_are_scored_again_without_a_look(frozen, labels, audit, store, cli):
    plain, annotated = frozen(), frozen("annotated", annotations=labels)
    for run in (plain, annotated):
        cli("test", run)
    jobs = snapshot(plain / "model")
    cli("test", plain, "--annotations", labels, "--audit", audit)
    found, expected = on_test(plain), on_test(annotated)
    assert any(key[4].startswith("opportunity_") for key in expected)
    assert found == {
        key: (value, note + " rescored" * key[4].startswith("opportunity_"))
        for key, (value, note) in expected.items()
    }
    assert snapshot(plain / "model") == jobs
    assert len(looks(store)) == 2
    assert entries(store)[-1].rescored
    assert Annotations(labels).version in entries(store)[-1].what
    assert "scored again, no new look" in (plain / "report.html").read_text()
    cli("test", annotated, "--annotations", write_labels(labels, store, every=3))
    assert on_test(annotated) != found


def test_scoring_again_is_no_way_to_a_first_look(frozen, labels, store, cli, refused, tmp_path):
    run = frozen()
    assert "no test forecasts" in refused("test", run, "--annotations", labels)
    assert "give --annotations" in refused("test", run, "--audit", tmp_path)
    cli("test", run)
    assert "not an audit" in refused("test", run, "--annotations", labels, "--audit", tmp_path)
    select = write_labels(tmp_path / "select.csv", store, names=["talk3"])
    assert "no row for a test recording" in refused("test", run, "--annotations", select)
    assert len(entries(store)) == 1
    before = on_test(run)
    talks = [*map(store.recording, store.names()[:5]), recording("talk5", "test", 99, 30)]
    write_store(store.path, Corpus(store.corpus, talks, store.facts))
    assert "takes a new look" in refused("test", run, "--annotations", labels)
    assert on_test(run) == before
