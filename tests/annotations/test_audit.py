import dataclasses
import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from floorcast.annotations.agreement import agreement
from floorcast.annotations.plan import read_plan
from floorcast.annotations.table import Annotation, Annotations, Moment, add_annotations
from floorcast.corpora.recording import Corpus, Recording, speaker_views
from floorcast.metrics.results import read_metrics
from floorcast.store.store import write_store
from floorcast.timeline.rows import Span
from tests.annotations.labels import write_labels
from tests.report.runs import make_run


@pytest.fixture
def truth(store, tmp_path):
    return write_labels(tmp_path / "truth.csv", store)


@pytest.fixture
def draw(cli, store, tmp_path):
    def run(labels, *options, name="audit"):
        cli("audit", "draw", labels, "--store", store.path, *options, "-o", tmp_path / name)
        return tmp_path / name

    return run


def results(audit):
    return json.loads((audit / "results.json").read_text())


def test_kappa_is_the_whole_tables_and_not_the_samples():
    found = agreement(np.array([[30, 10, 0], [4, 36, 0], [0, 0, 0]]), np.array([100, 900, 0]))
    expected = cohen_kappa_score([1, 1, 0, 0], [1, 0, 1, 0], sample_weight=[75, 25, 90, 810])
    assert found["kappa"]["value"] == pytest.approx(expected, abs=1e-4)
    assert found["agreement"]["value"] == 0.885
    assert found["confusion"]["no"]["yes"]["count"] == 4


def test_kappas_interval_covers_the_truth():
    rng, rates = np.random.default_rng(0), np.array([[0.75, 0.25, 0], [0.1, 0.9, 0], [0, 0, 1]])
    population, sizes = np.array([100, 900, 0]), [25, 75, 0]
    truth = agreement(100 * rates, population)["kappa"]["value"]
    found = [agreement(rng.multinomial(sizes, rates), population)["kappa"] for _ in range(200)]
    assert 0.90 <= np.mean([kappa["low"] <= truth <= kappa["high"] for kappa in found]) <= 0.98


def test_an_interval_ends_at_its_estimate_only_on_a_bound():
    rng = np.random.default_rng(0)
    # A heavy stratum with no error in its sample pulls a plain posterior wholly below the estimate.
    cases = [(np.array([[39, 1, 0], [0, 10, 0], [0, 10, 0]]), np.array([40, 5000, 5000]))]
    rates = [[0.9, 0.08, 0.02], [0.03, 0.95, 0.02], [0.3, 0.6, 0.1]]
    cases += [(rng.multinomial(12, rates), rng.integers(12, 900, 3)) for _ in range(40)]
    for counts, population in cases:
        found = agreement(counts, population)
        for figure in (found["agreement"], found["kappa"]):
            assert -1 <= figure["low"] < figure["value"] <= figure["high"] <= 1
            assert figure["value"] < figure["high"] or figure["value"] == 1
        for cells, sampled in zip(found["confusion"].values(), counts.sum(axis=1), strict=True):
            for cell in cells.values():
                assert cell["low"] < cell["value"] or cell["low"] == cell["count"] == 0
                assert cell["value"] < cell["high"] or cell["count"] == sampled


def test_a_label_with_no_wearer_takes_verdicts_from_its_own_window(tmp_path, cli):
    """The first view is A's, which has no entry window after A's own speech."""
    spans = [Span("A", 0, 3000), Span("B", 4600, 6000)]
    talk = Recording("talk", "select", 50, speaker_views("ABC"), spans, words=[])
    store = write_store(tmp_path / "store", Corpus("made-up", [talk], {}))
    for name, time_ms in [("labels.csv", 3000), ("verdicts.csv", 3800)]:
        row = Annotation(Moment("talk", (), "entry", time_ms), "yes", "person", "Ann")
        add_annotations(tmp_path / name, [row])
    cli("audit", "draw", tmp_path / "labels.csv", "--store", store.path, "-o", tmp_path / "audit")
    cli("audit", "read", tmp_path / "audit", tmp_path / "verdicts.csv")
    assert results(tmp_path / "audit")[-1]["verdicts"] == ["yes"]


def test_the_sample_is_seeded_and_stratified(truth, draw):
    seeds = {"a": 0, "b": 0, "c": 1}
    a, b, c = (read_plan(draw(truth, "--size", 40, "--seed", s, name=n)) for n, s in seeds.items())
    assert a.items == b.items != c.items
    strata = [(item.moment.kind, item.label) for item in a.items]
    assert len(strata) == 40
    assert len(set(strata)) == 4
    assert all(8 <= strata.count(stratum) <= 12 for stratum in strata)


@pytest.mark.parametrize(
    ("errors", "size", "passes"),
    [
        ({}, 200, True),
        ({"wrong": 0.03}, 200, True),
        ({"wrong": 0.3}, 200, False),
        ({"wrong": 0.5, "wrong_kinds": ["yield"]}, 200, False),
        ({}, 4, False),
    ],
)
def test_right_labels_pass_and_corrupted_ones_fail(store, truth, draw, cli, errors, size, passes):
    labels = write_labels(truth.with_name("model.csv"), store, "model", **errors)
    audit = draw(labels, "--size", size)
    assert ("passed" in cli("audit", "read", audit, truth).out) == passes
    assert results(audit)[-1]["passed"] == passes


def test_only_a_passed_audit_of_that_version_lifts_provisional(store, truth, draw, cli, tmp_path):
    labels = write_labels(tmp_path / "model.csv", store, "model")
    audit = draw(labels)
    scoring = {"annotations": str(labels), "audit": str(audit), "resamples": 100}
    run = make_run(tmp_path / "run", store, {"a": 1}, seeds=[0], scoring=scoring)

    def provisional(path=tmp_path / "again.csv"):
        cli("score", run.path, "-o", tmp_path / "again.csv")
        lines = read_metrics(path)
        marks = {(n.metric.startswith("opportunity_"), "provisional" in n.note) for n in lines}
        assert marks in ({(False, False), (True, True)}, {(False, False), (True, False)})
        return (True, True) in marks

    assert provisional(run.path / "metrics.csv")
    counted = [
        n.count
        for n in read_metrics(run.path / "metrics.csv")
        if n.metric == "opportunity_entry_windows_event"
    ]
    rows = Annotations(labels).history
    assert set(counted) == {sum((row.moment.kind, row.label) == ("entry", "yes") for row in rows)}
    cli("audit", "read", audit, truth, "--record")
    assert not provisional()
    assert sum(row.review == "confirmed" for row in Annotations(labels).history) == 200
    add_annotations(labels, [dataclasses.replace(rows[0], label="unsure")])
    assert provisional()


def test_verdicts_may_be_timed_by_hand_but_must_cover_the_sample(truth, draw, cli, tmp_path):
    audit, rows = draw(truth), Annotations(truth).history
    early = [
        dataclasses.replace(r, moment=r.moment._replace(time_ms=r.moment[3] - 150)) for r in rows
    ]
    add_annotations(tmp_path / "early.csv", early)
    add_annotations(tmp_path / "half.csv", rows[::2])
    cli("audit", "read", audit, tmp_path / "early.csv")
    assert "answered (0.9)" in cli("audit", "read", audit, tmp_path / "half.csv").out
    assert [result["passed"] for result in results(audit)] == [True, False]


def test_refusals(store, truth, draw, refused, tmp_path):
    labels = write_labels(tmp_path / "model.csv", store, "model")
    audit = draw(labels)
    assert "a person's" in refused("audit", "read", audit, labels)
    assert "not empty" in refused("audit", "draw", labels, "--store", store.path, "-o", audit)
    assert "not an audit" in refused("audit", "read", tmp_path, truth)
    truth.write_text(truth.read_text().replace("a person,,", "a person,audit-0,"))
    assert "another audit" in refused("audit", "read", audit, truth)
    plan = audit / "plan.json"
    plan.write_text(plan.read_text().replace('"kappa": 0.6', '"kappa": 0.1'))
    assert "changed since it was drawn" in refused("audit", "read", audit, truth)
