import csv
import math
import os

import numpy as np
import pytest
import torch

from floorcast.store.prepare import prepare
from floorcast.store.runs import Run
from tests.studies.easycom import egospeak_reference as reference
from tests.studies.easycom import files
from tests.trees import snapshot

RGB, AUDIO = "rgb_kinetics_resnet50", "audio_wav2vec2"
SMALL = ["--set=model.base.embedding=16", "--set=model.base.hidden=8", "--set=training.epochs=2"]


def save(path, weights):
    torch.save({name: torch.from_numpy(array) for name, array in weights.items()}, path)
    return path


def metric(run, split, name, horizon="mean"):
    wanted = {"condition": "base", "split": split, "timeline": "full"}
    wanted |= {"metric": name, "horizon_s": horizon}
    with (run / "metrics.csv").open() as file:
        (line,) = [line for line in csv.DictReader(file) if wanted.items() <= line.items()]
    return line


def compare_with_reference(cli, source, store, weights, folders, tmp_path):
    output = tmp_path / "run"
    cli("run", "base", "--store", store, "--base", save(tmp_path / "w.pth", weights), "-o", output)
    cli("freeze", output)
    cli("test", output)
    run, weights = Run(output), {name: array.astype(float) for name, array in weights.items()}
    for split, numbers in [("select", [12]), ("test", [1, 2, 3])]:
        probs, targets = [], []
        for number in numbers:
            name = f"Session_{number}"
            features = np.hstack([np.load(source / folder / f"{name}.npy") for folder in folders])
            probs.append(reference.probabilities(weights, features))
            targets.append(np.load(source / "target_perframe" / f"{name}.npy"))
            recording = run.store(sealed=False).recording(name)
            found = run.forecast(*run.jobs, recording, *recording.views).probs
            np.testing.assert_allclose(found, probs[-1], rtol=0, atol=1e-5)
        assert probs[0].std(axis=0).min() > 0.005  # the comparison has something to miss
        expected = reference.map_by_horizon(probs, targets)
        for horizon, value in [
            ("0.2", expected[0]),
            ("2.0", expected[9]),
            ("mean", expected.mean()),
        ]:
            found = float(metric(output, split, "map", horizon)["value"])
            assert found == pytest.approx(value, abs=1e-3)
    assert "seen_in_training" in metric(output, "select", "map")["note"]
    assert "seen_in_training" not in metric(output, "test", "map")["note"]


def test_run_and_test_agree_with_a_plain_implementation_at_full_size(rendered, tmp_path, cli):
    weights = reference.random_weights()
    assert sum(array.size for array in weights.values()) == 34_628_611
    for kind in ("easycom", "egospeak"):  # with gaps, which must not reset the state
        store = prepare(kind, rendered, tmp_path / "store").path
    compare_with_reference(cli, rendered / "EasyCom", store, weights, [RGB, AUDIO], tmp_path)


@pytest.mark.parametrize(("width", "folders"), [(16, [RGB, AUDIO]), (10, [AUDIO]), (6, [RGB])])
def test_the_form_and_sizes_come_from_the_checkpoint(tmp_path, cli, width, folders):
    classes = files.random_classes(40) | {2: files.random_classes(1100)[2]}
    source = files.write_released(tmp_path / "EasyCom", classes)
    store = prepare("egospeak", source, tmp_path / "store").path
    weights = reference.random_weights(width, 24, 12)
    compare_with_reference(cli, source, store, weights, folders, tmp_path)


@pytest.fixture
def store(tmp_path):
    source = files.write_released(tmp_path / "EasyCom", files.random_classes(150))
    return prepare("egospeak", source, tmp_path / "store").path


class Hostile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_wrong_checkpoint_is_named_and_changes_nothing(store, tmp_path, refused):
    good = reference.random_weights(16, 24, 12)
    path, before = tmp_path / "weights.pth", snapshot(store)
    cases = {
        "takes 17 inputs": lambda: save(path, reference.random_weights(17, 24, 12)),
        "gru.bias_hh_l0": lambda: save(path, good | {"gru.bias_hh_l0": np.zeros(5)}),
        "extra": lambda: save(path, good | {"extra": np.zeros(5)}),
        "layer1.1.bias": lambda: save(
            path, {k: v for k, v in good.items() if k != "layer1.1.bias"}
        ),
        "finite": lambda: save(path, good | {"layer1.1.bias": np.full(24, np.nan)}),
        "not a MiniROADA": lambda: torch.save({"epoch": 3}, path),
        "damaged": lambda: path.write_bytes(save(path, good).read_bytes()[:5000]),
        "holds code": lambda: torch.save({"layer1.0.weight": Hostile(tmp_path / "ran")}, path),
        "LFS": lambda: path.write_text(files.LFS_POINTER),
        "No such file": path.unlink,
    }
    for cause, write in cases.items():
        write()
        line = refused("run", "base", "--store", store, "--base", path, "-o", tmp_path / "run")
        assert cause in line
        assert str(path) in line
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "run").exists()
    assert snapshot(store) == before
    assert "--base" in refused("run", "base", "--store", store, "-o", tmp_path / "run")


def test_base_train_learns_and_serves_as_a_base(store, tmp_path, cli):
    faster = ["--set=training.learning_rate=0.01", "--set=training.epochs=20"]
    faster += ["--set=model.base.hidden=24"]
    cli("run", "base-train", "--store", store, *SMALL, *faster, "-o", tmp_path / "trained")
    trained = metric(tmp_path / "trained", "select", "map", "0.2")
    assert float(trained["value"]) > 70  # the class prior scores 33
    cli("run", "base", "--store", store, "--base", tmp_path / "trained", "-o", tmp_path / "again")
    again = metric(tmp_path / "again", "select", "map", "0.2")
    assert float(again["value"]) == pytest.approx(float(trained["value"]), abs=1e-3)
    assert "seen_in_training" not in again["note"]


def test_egospeaks_recipe_takes_every_fourth_row(store, tmp_path, cli):
    cli("run", "base-train-egospeak", "--store", store, *SMALL, "-o", tmp_path / "run")
    run = Run(tmp_path / "run")
    rows = sum(150 + number - 10 for number in range(4, 12))
    summary = run.summary(*run.jobs)
    assert (summary["training_rows"], summary["steps"]) == (rows, 2 * math.ceil(rows / 4 / 64))


def test_other_test_sessions_change_no_byte_of_what_is_learned(rendered, corpus, tmp_path, cli):
    for number in (1, 2, 3):
        for folder in ("Speech_Transcriptions", "Face_Bounding_Boxes", "Head_Bounding_Boxes"):
            for path in files.clip_files(corpus, folder, number):
                path.write_text("[]")
        for path in (corpus / "EasyCom").glob(f"*/Session_{number}.npy"):
            np.save(path, np.load(path)[::-1])
    learned = []
    for name, source in [("first", rendered), ("second", corpus)]:
        for kind in ("easycom", "egospeak"):
            store = prepare(kind, source, tmp_path / name / "store").path
        cli("run", "base-train", "--store", store, *SMALL, "-o", tmp_path / name / "run")
        records = ("run.json", "provenance.json", "done.json", "report.html")  # paths and times
        learned.append(snapshot(tmp_path / name / "run", skip=records))
    assert "base/seed-0/checkpoint_best.pt" in learned[0]
    assert learned[0] == learned[1]
