import csv
import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from floorcast.formats.forecasts import read_forecast, write_forecast
from floorcast.formats.transcripts import write_rttm
from floorcast.metrics.evaluate import evaluate
from floorcast.metrics.results import read_metrics
from tests.factories import recording
from tests.metrics.cases import random_forecast


def make_files(folder, seed):
    talk = recording("talk", "select", seed, 240)
    labels = talk.labels(talk.views[0])
    forecast = random_forecast(np.random.default_rng(seed), labels)
    write_forecast(folder / "system.csv", forecast)
    write_rttm(folder / "talk.rttm", "talk", talk.speech)
    return folder / "system.csv", folder / "talk.rttm", labels, forecast


@pytest.fixture
def files(tmp_path):
    return make_files(tmp_path, 0)


@pytest.fixture
def score(cli, tmp_path):
    def run(table, rttm, *options, timeline="causal_valid"):
        cli("score", table, rttm, "--wearer", "A", *options, "-o", tmp_path / "metrics.csv")
        lines = read_metrics(tmp_path / "metrics.csv")
        assert len({line[:6] for line in lines}) == len(lines)
        return {(n.metric, n.horizon_s): n for n in lines if n.timeline == timeline}

    return run


def test_a_table_survives_writing_and_reading(files, tmp_path):
    table, _, _, forecast = files
    assert table.read_text().startswith(
        "time_s,wearer_now,others_now,enter,yield,background_0.2,wearer_0.2,others_0.2,back"
    )
    assert read_forecast(table).enter is None
    whole = dataclasses.replace(forecast, enter=forecast.probs[:, 0, 0])
    long = whole[np.arange(5000) % len(whole)]
    write_forecast(tmp_path / "f.json", long)
    rows = json.loads((tmp_path / "f.json").read_text())
    assert [row["others_2.0"] for row in rows] == long.probs[:, 9, 2].tolist()
    assert rows[-1]["yield"] is None
    write_forecast(table, whole)
    assert read_forecast(table).enter.tolist() == whole.enter.tolist()


def test_the_command_gives_the_librarys_figures(files, score, cli):
    table, rttm, labels, forecast = files
    found, expected = score(table, rttm), evaluate([labels], [forecast])
    assert {key: found[key].value for key in expected} == pytest.approx(expected, nan_ok=True)
    assert found["entry_recall_for_recall_50_in_sample", ""].note == "in_sample"
    printed = cli("score", table, rttm, "--wearer", "A").out
    assert f"{expected['map', 'mean']:.1f}" in printed
    assert f"{expected['false_entry_at_50', '']:.1f}" in printed


def test_a_spreadsheets_copy_in_another_order_scores_the_same(files, score, tmp_path):
    table, rttm, *_ = files
    header, *rows = csv.reader(table.read_text().splitlines())
    lines = [";".join(cell.replace(".", ",") for cell in row) for row in reversed(rows)]
    saved = tmp_path / "saved" / table.name
    saved.parent.mkdir()
    saved.write_text("\r\n".join(["My system", ";".join(header).upper(), *lines, ";;"]), "utf-16")
    assert str(score(saved, rttm)) == str(score(table, rttm))


def test_rows_left_out_or_masked_are_not_scored(files, score, tmp_path):
    table, rttm, _, forecast = files
    kept = np.arange(len(forecast)) % 100 >= 30
    np.save(tmp_path / "mask.npy", kept)
    masked = score(table, rttm, "--mask", tmp_path / "mask.npy")
    full = score(table, rttm, "--mask", tmp_path / "mask.npy", timeline="full")
    assert (masked["map", "0.2"].count, full["map", "0.2"].count) == (830, 1190)
    write_forecast(table, forecast[kept])
    assert str(score(table, rttm)) == str(masked)


def test_thresholds_fitted_on_one_recording_are_applied_to_another(files, score, tmp_path):
    fitted, key = tmp_path / "thresholds.json", ("entry_threshold_for_recall_70", "")
    own = score(*files[:2], "--fit-thresholds", fitted, "--recall", 70)
    assert score(*files[:2], "--thresholds", fitted)[key].note == "in_sample"
    (tmp_path / "other").mkdir()
    applied = score(*make_files(tmp_path / "other", 1)[:2], "--thresholds", fitted)[key]
    assert (applied.value, applied.note) == (own[f"{key[0]}_in_sample", ""].value, "")


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        (0, "0.5", "line 4: time_s 0.5 is not a cutoff"),
        (0, "0", "line 4: time_s 0 is not a cutoff"),
        (0, "0.2", "line 4: its time_s is on line 2 too"),
        (0, "1e9", "48 hours"),
        (6, "nan", "line 4: wearer_0.2 is 'nan'"),
        (6, "45", "line 4: wearer_0.2 is 45, not a probability"),
        (3, "0.5", "line 2: enter is ''"),
    ],
)
def test_a_bad_cell_is_named(files, refused, tmp_path, column, cell, cause):
    table, rttm, *_ = files
    rows = list(csv.reader(table.read_text().splitlines()))
    rows[3][column] = cell
    table.write_text("\n".join(map(",".join, rows)))
    assert cause in refused("score", table, rttm, "--wearer", "A", "-o", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_other_refusals(files, refused, tmp_path):
    table, rttm, _, forecast = files
    assert "A, B, C" in refused("score", table, rttm)
    command = "score", table, rttm, "--wearer", "A"
    assert "is an input" in refused(*command, "-o", table)
    assert "NumPy" in refused(*command, "--mask", rttm)
    (tmp_path / "old.json").write_text('{"protocol": {"version": 0}}')
    assert "another event protocol" in refused(*command, "--thresholds", tmp_path / "old.json")
    write_forecast(table, forecast[:10])
    assert "too short" in refused(*command)


def test_it_needs_no_torch(files):
    code = (
        "import sys; sys.modules.update(torch=None, scipy=None); from floorcast.cli import main; "
    )
    arguments = ["score", str(files[0]), str(files[1]), "--wearer", "A"]
    result = subprocess.run([sys.executable, "-c", f"{code}main({arguments})"], capture_output=True)
    assert b"false_entry_at_50" in result.stdout, result.stderr


def test_json_scores_as_csv_does(files, score, refused):
    table, rttm, _, forecast = files
    listed = table.with_suffix(".json")
    write_forecast(listed, forecast)
    assert str(score(listed, rttm)) == str(score(table, rttm))
    listed.write_text(listed.read_text().replace('"time_s":0.6', '"time_s":0.5'))
    assert "row 3: time_s 0.5 is not a cutoff" in refused("score", listed, rttm)


def hearing(files):
    """The same forecast, from a system that also says who speaks now."""
    table, _, labels, forecast = files
    now = np.column_stack([labels.wearer, labels.others]).astype(float)
    write_forecast(table, dataclasses.replace(forecast, now=now))


def test_another_recordings_reference_is_refused(files, refused, score):
    table, rttm, *_ = files
    hearing(files)
    assert score(table, rttm)
    assert "the wearer is another" in refused("score", table, rttm, "--wearer", "B,C")
    write_rttm(rttm, "talk", recording("talk", "select", 1, 240).speech)
    assert "does not fit" in refused("score", table, rttm, "--wearer", "A")
    assert score(table, rttm, "--trust-reference")


@pytest.mark.parametrize("perceives", [True, False])
def test_a_reference_that_stops_far_too_early_is_refused(files, refused, perceives):
    table, rttm, *_ = files
    if perceives:
        hearing(files)
    write_rttm(rttm, "talk", recording("talk", "select", 0, 60).speech)
    assert "it has no speech from 5" in refused("score", table, rttm, "--wearer", "A")


def test_a_call_may_end_in_long_silence(cli, score, tmp_path):
    rttm, table = tmp_path / "talk.rttm", tmp_path / "system.csv"
    write_rttm(rttm, "talk", recording("talk", "select", 0, 20).speech)
    cli("predict", rttm, "--wearer", "A", "--duration", 120, "-o", table)
    assert score(table, rttm)["map", "0.2"].count == 590
    forecast = read_forecast(table)
    write_forecast(table, dataclasses.replace(forecast, now=forecast.now * np.nan))
    assert score(table, rttm)["map", "0.2"].count == 590
