import csv

import numpy as np
import pytest

from floorcast.report.comparison import compare
from floorcast.report.results import Results
from floorcast.store.ledger import entries, looks
from floorcast.training.importing import import_forecasts
from tests.report.runs import make_run, make_store, save_forecasts

QUICK = {"scoring": {"resamples": 100}}


@pytest.fixture
def store(tmp_path):
    return make_store(tmp_path / "store", select=2)


def test_across_runs_it_gives_what_one_run_would(cli, store, tmp_path):
    both = Results(make_run(tmp_path / "both", store, {"a": 1, "b": 0.5}))
    make_run(tmp_path / "one:run", store, {"b": 0.5})
    found = compare(f"{both.run.path}:a", tmp_path / "one:run")
    for metric, horizon in [("map", "mean"), ("onset_ap", "0.6"), ("false_entry_at_50", "")]:
        own, expected = (
            found.difference(metric, horizon),
            both.difference("a", "b", metric, horizon),
        )
        assert (own.value, own.low, own.high) == (expected.value, expected.low, expected.high)
    done = cli("compare", f"{both.run.path}:a", f"{tmp_path}/one:run:b", "-o", tmp_path / "d.csv")
    assert f"{found.difference().value:+.2f} [" in done.out
    with (tmp_path / "d.csv").open() as file:
        rows = {(r["timeline"], r["metric"], r["horizon_s"]): r for r in csv.DictReader(file)}
    assert float(rows["causal_valid", "map", "mean"]["low"]) == pytest.approx(
        found.difference().low
    )


def test_other_seeds_are_compared_by_their_means(store, tmp_path):
    three = make_run(tmp_path / "three", store, {"a": 1}, seeds=[0, 1, 2])
    one = make_run(tmp_path / "one", store, {"b": 0.5}, seeds=[7], scoring={"resamples": 150})
    found = compare(one, three)
    assert found.difference().value == pytest.approx(
        Results(one).mean("b") - Results(three).mean("a")
    )
    assert len(found.difference().per_seed) == 3
    assert "seeds differ" in " ".join(str(found).split())


@pytest.mark.parametrize("split", ["select", "test"])
def test_other_valid_rows_are_scored_again_on_the_shared_ones(cli, store, tmp_path, split):
    row = np.arange(900)
    early = save_forecasts(tmp_path / "early", store, 1, valid=row < 700)
    late = save_forecasts(tmp_path / "late", store, 2, valid=row > 200)
    for name, systems in {
        "a": {"a": early},
        "b": {"b": late},
        "ab": {"a": early, "b": late},
    }.items():
        import_forecasts(systems, store.path, tmp_path / name, QUICK)
        if split == "test":
            cli("freeze", tmp_path / name)
            cli("test", tmp_path / name)
    found, expected = compare(tmp_path / "b", tmp_path / "a"), Results(tmp_path / "ab")
    for metric in ("map", "false_entry_at_50"):
        own = found.difference(metric)
        assert np.array_equal(
            own.draws, expected.difference("b", "a", metric).draws, equal_nan=True
        )
    assert f"{expected.mean('a'):.2f}" in str(found)
    assert found.difference(timeline="full").value != found.difference().value
    assert (len(looks(store)), len(entries(store))) == ((3, 5) if split == "test" else (0, 0))


def test_what_cannot_be_paired_is_refused(refused, store, tmp_path):
    run = make_run(tmp_path / "run", store, {"a": 1, "b": 1}, seeds=[0]).path
    other = make_run(tmp_path / "other", make_store(tmp_path / "more"), {"a": 1}, seeds=[0]).path
    assert "not scored on the same rows" in refused("compare", f"{run}:a", other)
    assert "one of a, b" in refused("compare", run, other)
    assert "no condition c" in refused("compare", f"{run}:c", other)
    assert "not a run" in refused("compare", f"{tmp_path}/absent:a", other)
    assert "no scores on test" in refused("compare", f"{run}:a", f"{run}:b", "--split=test")
    assert "no pair views" in refused("compare", f"{run}:a", f"{run}:b", "--mode=pair")
    assert ".csv, .md or .tex" in refused("compare", other, other, "-o", tmp_path / "d.txt")
