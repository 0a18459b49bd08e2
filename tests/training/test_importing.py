import csv
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from floorcast import FloorcastError
from floorcast.metrics.results import read_metrics
from floorcast.report.results import Results
from floorcast.store.ledger import looks
from floorcast.store.store import Store
from floorcast.training.importing import import_forecasts
from tests.report.runs import make_store, save_forecasts

QUICK = {"scoring": {"resamples": 100}}


@pytest.fixture
def talks(tmp_path):
    return make_store(tmp_path / "talks", select=2)


@pytest.fixture
def folder(tmp_path, talks):
    return save_forecasts(tmp_path / "theirs", talks)


@pytest.fixture
def arguments(tmp_path, talks, folder):
    more = "--set=scoring.resamples=100", "-o", tmp_path / "run"
    return "import-forecasts", f"theirs={folder}", "--store", talks.path, *more


def change(folder, function, name="probs", files="*.npz"):
    for path in folder.glob(files):
        arrays = dict(np.load(path))
        np.savez(path, **arrays | {name: function(arrays.get(name))})


def test_imported_forecasts_score_exactly_as_the_run_that_made_them(cli, command, store, tmp_path):
    made, again = tmp_path / "made", tmp_path / "again"
    cli(*command(made, "--set=seeds=[0,3]", "--set=training.epochs=1"))
    cli("freeze", made)
    cli("test", made)
    more = "--store", store.path, "--set=scoring.resamples=100", "-o", again
    cli("import-forecasts", f"model={made / 'model'}", *more)
    assert {line.split for line in read_metrics(again / "metrics.csv")} == {"calibration", "select"}
    cli("freeze", again)
    cli("test", again)
    assert (again / "metrics.csv").read_text() == (made / "metrics.csv").read_text()
    assert len(looks(store)) == 2
    assert "Imported forecasts" in (again / "report.html").read_text()


def test_the_seal_holds(cli, refused, arguments, talks, tmp_path):
    run = tmp_path / "run"
    cli(*arguments)
    cli(*arguments)
    assert "not frozen" in refused("test", run)
    cli("freeze", run)
    assert "no model" in refused("export", run, "-o", tmp_path / "model")
    change(run / "theirs/seed-0/forecasts", np.flip, files="talk3*")
    assert "changed after the import" in refused("test", run)
    assert looks(talks) == []


def test_test_labels_play_no_part_in_an_import(cli, arguments, folder):
    change(folder, lambda probs: probs[..., ::-1], files="talk3*")
    cli(*arguments)


def test_a_run_without_test_forecasts_costs_no_look(cli, refused, arguments, folder, talks):
    (folder / "talk3.npz").unlink()
    cli(*arguments)
    cli("freeze", arguments[-1])
    assert "no test forecasts" in refused("test", arguments[-1])
    assert looks(talks) == []


def test_other_forecasts_do_not_replace_a_run(cli, refused, arguments, folder):
    cli(*arguments)
    change(folder, lambda probs: probs.astype(np.float16))
    assert "holds another run" in refused(*arguments)


@pytest.mark.parametrize(
    ("name", "function", "cause"),
    [
        ("probs", lambda p: p[:-1], "899 rows, where the recording has 900"),
        ("probs", lambda p: p[:, :5], r"shape \[900, 5, 3\]"),
        ("probs", np.log, "logits"),
        ("probs", lambda p: p / 2, "add up to 0.5"),
        ("probs", lambda p: p * np.nan, "NaN"),
        ("probs", lambda p: p.astype(str), "not numbers"),
        ("probs", lambda p: p.astype(object), "not a whole NumPy file"),
        ("enter", lambda _: np.full(900, 0.5), "every file or in none"),
        ("yield", lambda _: np.full(900, -2.0), "logits"),
        ("valid", lambda _: np.full(900, 2), "0 and 1"),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_run(talks, folder, tmp_path, name, function, cause):
    change(folder, function, name, "talk2.npz")
    with pytest.raises(FloorcastError, match=f"talk2.npz.*{cause}"):
        import_forecasts({"theirs": folder}, talks.path, tmp_path / "run")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["talks", "theirs"]


@pytest.mark.parametrize("name", ["talk0", "talk2"])
def test_a_missing_recording_is_named(refused, arguments, folder, name):
    (folder / f"{name}.npz").unlink()
    assert f"recordings: {name}.npz" in refused(*arguments)


@pytest.mark.parametrize(
    ("function", "suspicion"),
    [
        (lambda p: np.roll(p, 1, axis=0), "shifted by a row: they come late"),
        (lambda p: p[..., [0, 2, 1]], "class order: background, others, wearer"),
    ],
)
def test_a_suspicion_can_be_overridden(cli, refused, arguments, folder, function, suspicion):
    change(folder, function)
    assert suspicion in refused(*arguments)
    cli(*arguments, "--no-check-alignment")
    assert "not checked" in (arguments[-1] / "report.html").read_text()


def test_invalid_rows_may_hold_nan_and_are_left_out(talks, folder, tmp_path):
    valid = np.arange(900) >= 100
    change(folder, lambda _: valid, "valid")
    change(folder, lambda probs: np.where(valid[:, None, None], probs, np.nan))
    results = Results(import_forecasts({"a": folder}, talks.path, tmp_path / "run", QUICK))
    assert results.lines("a", "map", "0.2")[0].count == 2 * 790


@pytest.mark.parametrize("backbone", ["gru", "transformer"])
def test_egospeak_saves_test_sessions_alone(cli, talks, folder, tmp_path, backbone):
    probs, saved = np.load(folder / "talk3.npz")["probs"], tmp_path / "output/eval/talk3.npy"
    recording = Store(talks.path, sealed=False).recording("talk3")
    classes, first = recording.labels(recording.views[0]).classes, 0
    saved.parent.mkdir(parents=True)
    np.save(saved, probs[:-10])
    if backbone == "transformer":  # by the row that is forecast; the first window sees its answer
        by_target, first = np.repeat(np.eye(3)[classes][..., None], 10, axis=2), 39
        for row, k in np.ndindex(900, 10):
            if row >= first and row + 1 + k < 900:
                by_target[row + 1 + k, :, k] = probs[row, k]
        np.save(saved, by_target)
    run = tmp_path / "run"
    done = cli("import-forecasts", f"e={saved.parents[1]}", "--store", talks.path, "-o", run)
    assert "no thresholds were fitted" in done.err
    assert read_metrics(run / "metrics.csv") == []
    cli("freeze", run)
    cli("test", run)
    rows = np.arange(first, 890)
    expected = [
        average_precision_score(classes[rows + 1 + k] == c, probs[rows, k, c])
        for k, c in np.ndindex(10, 3)
    ]
    assert Results(run).mean("e") == pytest.approx(100 * np.mean(expected))


def test_names_are_conditions_and_repeats_are_seeds(cli, talks, folder, tmp_path):
    better = save_forecasts(tmp_path / "better", talks, skill=2)
    systems = f"a={folder}", f"a={folder}", f"b={better}", f"b={folder}"
    more = "--set=scoring.resamples=100", "--split=out_of_fold", "-o", tmp_path / "run"
    cli("import-forecasts", *systems, "--store", talks.path, *more)
    results = Results(tmp_path / "run")
    assert (results.split, results.notes("a")) == ("out_of_fold", set())
    assert results.lines("a", "map", "0.2")[0].count == 3 * 890
    assert np.sign(results.difference("b", "a").per_seed).tolist() == [1, 0]
    with (tmp_path / "run/differences.csv").open() as file:
        assert {row["first"] for row in csv.DictReader(file)} == {"b"}


def test_it_needs_no_torch(arguments):
    run = str(arguments[-1])
    commands = [list(map(str, arguments)), ["freeze", run], ["test", run], ["compare", run, run]]
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "from floorcast.cli import main\n"
        f"sys.exit(any(map(main, {commands})))\n"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
