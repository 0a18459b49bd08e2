import json

import pytest

from floorcast.errors import FloorcastError
from floorcast.formats.files import write_json
from floorcast.report.results import Results
from floorcast.report.run_page import write_report
from floorcast.store.runs import Job
from tests.report.runs import make_run


@pytest.fixture(scope="module")
def run(store, tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), store, {"fused": (2, 20, 1), "control": 1})


@pytest.mark.parametrize(
    ("ask", "choice"),
    [
        (lambda results: results.mean("fusd"), "'fused'"),
        (lambda results: results.mean("fused", "mAP"), "'map'"),
        (lambda results: results.mean("fused", "map", "0.3"), "'0.4'"),
        (lambda results: results.mean("fused", timeline="causal-valid"), "causal_valid"),
        (lambda results: results.mean("fused", checkpoint="best"), "'kept'"),
        (lambda results: results.difference("fused", "control", "onset"), "'onset_ap'"),
        (lambda results: results.notes("fusd"), "'fused'"),
        (lambda results: Results(results.run, mode="grup"), "'group'"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_right_one(run, ask, choice):
    with pytest.raises(FloorcastError, match=choice):
        ask(Results(run))


def test_a_rate_of_zero_has_an_interval(run):
    results = Results(run)
    estimate = results.estimate("fused", "false_entry_at_50")
    assert estimate.value == 0 < estimate.high
    assert results.mean("fused", "false_entry_at_50_high") == pytest.approx(estimate.high)


def test_runs_on_the_same_rows_are_paired_whatever_their_seeds(run, store, tmp_path):
    settings = {"seeds": [0], "scoring": {"resamples": 150}}
    base = make_run(tmp_path / "base", store, {"base": 1}, **settings)
    (table, _) = write_report(tmp_path / "all.md", [base, run])[0].sections["Results"]
    gain = Results(run).mean("fused") - Results(base).mean("base")
    assert table.rows[1][-1].startswith(f"{gain:+.2f} [+")


@pytest.mark.parametrize(
    ("model", "whose"),
    [({"base": {}}, "the base's."), ({}, "the same model's without states.")],
)
def test_the_residuals_folds_and_choice_are_shown(store, tmp_path, model, whose):
    run = make_run(tmp_path / "run", store, {"frozen": 1, "fused": 2}, model=model)
    for seed, scale in enumerate([0.75, 0.0]):
        done = run.folder(Job("fused", seed)) / "done.json"
        fold = {"recordings": ["talk0", "talk9"], "base_loss": 0.8, "loss": 0.8 - scale / 10}
        choice = {"folds": [fold], "penalty": 0.01, "scale": scale}
        write_json(done, json.loads(done.read_text()) | {"cross_validation": choice})
    write_report(tmp_path / "report.md", [run])
    text = (tmp_path / "report.md").read_text()
    assert "| fused | 0 | 0.01 | 0.75 | 1 of 1 |" in text
    assert "| fused | 0 | 1 | talk0, talk9 | 0.8000 | 0.7250 | -0.0750 |" in text
    said = "For fused, seed 1, the residual's scale is zero: the states added nothing"
    assert f"- {said}, and the forecasts are {whose}" in text
