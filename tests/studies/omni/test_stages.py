import dataclasses

import numpy as np
import pytest
import torch

from floorcast.corpora.recording import Corpus
from floorcast.errors import FloorcastError
from floorcast.models.branches.states import Branch, ResidualOptions
from floorcast.models.checkpoints import load_checkpoint
from floorcast.models.forecaster import Forecaster, ForecasterOptions
from floorcast.report.results import Results
from floorcast.report.verdicts import beats, conclude
from floorcast.store.runs import Job
from floorcast.store.store import write_store
from floorcast.training.batches import Example
from floorcast.training.loop import to_tensors, train
from floorcast.training.recipe import load_recipe
from floorcast.training.runner import make_task, run_recipe, trained_task
from tests.factories import recording
from tests.meta_device import check_one_device
from tests.states import noise, plant_states

QUICK = {"train_on": ["train"], "scoring": {"resamples": 200}}
BASE = QUICK | {
    "training": {"epochs": 8, "learning_rate": 1e-2, "keep": "last"},
    "model": {"base": {"inputs": ["activity.ticks"], "embedding": 24, "hidden": 16}},
}


def stage_one(store, base, folder, feature="omni", **changes):
    branches = {"states": {"feature": feature}}
    small = {"base": str(base.path), "seeds": [0, 1], "model": {"branches": branches}}
    quicker = {"training": {"learning_rate": 5e-3}, "batches": {"windows": 64}}
    changes = QUICK | small | quicker | changes
    return run_recipe("stage-one", store.path, folder, changes)


def signal(talk):
    """Noise, with the classes to come hidden in it."""
    states = noise(talk)
    states[:, :, :10] += 2 * (talk.labels(talk.views[0]).future()[0] == 1)[:, None]
    return states


def mostly(talk):
    return np.arange(talk.rows) % 100 >= 13


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    talks = [recording(f"train{i}", "train", i, 200) for i in range(3)]
    talks += [recording(f"select{i}", "select", 10 + i, 30) for i in range(10)]
    talks = [dataclasses.replace(talk, views=talk.views[:1]) for talk in talks]
    store = write_store(tmp_path_factory.mktemp("store"), Corpus("made-up", talks))
    plant_states(store, signal, valid=mostly)
    plant_states(store, noise, name="noise")
    return store


@pytest.fixture(scope="module")
def base(store, tmp_path_factory):
    return run_recipe("base-train", store.path, tmp_path_factory.mktemp("base"), BASE)


@pytest.fixture(scope="module")
def first(store, base, tmp_path_factory):
    return stage_one(store, base, tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def second(store, first, tmp_path_factory):
    changes = {"base": str(first.path), "seeds": [1], "training": {"epochs": 2}}
    return run_recipe("stage-two", store.path, tmp_path_factory.mktemp("second"), changes)


def probs(run, condition, seed=1):
    talk = run.store().recording("select0")
    return run.forecast(Job(condition, seed), talk, talk.views[0]).probs


def started(run, condition):
    task = make_task(run, run.store(), Job(condition, 1))
    task.start()
    return task


def epoch(task, number):
    batches = task.batches(number)
    return [batches[index] for index in range(len(batches))]


def test_before_training_fused_is_exactly_frozen(store, base, first):
    talk = store.recording("select0")
    for condition in first.conditions:
        task = started(first, condition)
        task.model.eval()
        assert np.array_equal(task.forecast(talk, talk.views[0]).probs, probs(first, "frozen"))
    np.testing.assert_allclose(probs(first, "frozen"), probs(base, "base", 0), atol=1e-6)


def test_a_signal_in_the_states_alone_is_credited_to_them(first):
    results = Results(first)
    assert beats(results, "fused", "control")
    assert results.mean("fused") > max(results.mean("control"), results.mean("mismatched")) + 5
    assert conclude(results).supported


def test_with_noise_in_the_states_the_report_claims_no_gain(store, base, tmp_path):
    run = stage_one(store, base, tmp_path, "noise", only="frozen,fused,control")
    assert not beats(Results(run), "fused", "control")
    assert np.array_equal(probs(run, "fused"), probs(run, "frozen"))
    page = (tmp_path / "report.html").read_text()
    assert "No gain is claimed for the global state" in page
    assert "the states added nothing" in page


def test_the_strength_is_chosen_on_training_recordings_alone(store, first):
    choice = first.summary(Job("fused", 0))["cross_validation"]
    assert [fold["recordings"] for fold in choice["folds"]] == [[n] for n in store.names("train")]
    assert all(fold["loss"] < fold["base_loss"] for fold in choice["folds"])
    assert choice["scale"] >= 0.5
    assert first.summary(Job("mismatched", 0))["cross_validation"]["scale"] == 0


def test_one_setting_turns_the_choice_off(store, base, tmp_path):
    run = stage_one(store, base, tmp_path, "noise", only="frozen,fused", cross_validation=False)
    assert "cross_validation" not in run.summary(Job("fused", 1))
    assert not np.array_equal(probs(run, "fused"), probs(run, "frozen"))


def test_later_states_leave_earlier_forecasts_unchanged_in_any_blocks(store, first):
    task, talk = trained_task(first, store, Job("fused", 0), "cpu"), store.recording("select0")
    inputs = task.read(task.source(talk, talk.views[0], False), frozen=True)
    example, rows = Example(inputs, {}, np.zeros(talk.rows)), np.arange(talk.rows)

    def logits(given, size=None):
        return torch.cat([own.logits[0] for _, own in task.blocks(example, [given], rows, size)])

    changed = inputs | {"omni.states": np.where(rows[:, None, None] < 70, inputs["omni.states"], 9)}
    assert torch.equal(logits(inputs)[:70], logits(changed)[:70])
    assert not torch.equal(logits(inputs)[70], logits(changed)[70])
    torch.testing.assert_close(logits(inputs, 7), logits(inputs), atol=1e-4, rtol=0)


def test_without_a_state_the_forecast_is_the_base_s(store, first):
    valid = mostly(store.recording("select0"))
    assert np.array_equal(probs(first, "fused")[~valid], probs(first, "frozen")[~valid])
    assert (probs(first, "fused")[valid] != probs(first, "frozen")[valid]).any(axis=(1, 2)).all()


def test_an_epoch_sees_each_valid_row_once_and_in_the_same_batches(store, first):
    epochs = {c: epoch(started(first, c), 2) for c in ("fused", "control", "mismatched")}
    for batches in zip(*epochs.values(), strict=True):
        for name in ("base.logits", "context.states", "target.classes"):
            assert all(np.array_equal(batch[name], batches[0][name]) for batch in batches)
    seen = np.concatenate([batch["target.classes"][:, 0] for batch in epochs["fused"]])
    talks = map(store.recording, store.names("train"))
    expected = [t.labels(t.views[0]).future()[0][:-1][mostly(t)[:-1]] for t in talks]
    assert sorted(seen.tolist()) == sorted(np.concatenate(expected).tolist())


def test_mismatched_states_are_another_recording_s_at_the_same_phase(store, first):
    task, talk = make_task(first, store, Job("mismatched", 1)), store.recording("train0")
    inputs = task.read(task.source(talk, talk.views[0], True), frozen=True)
    rows = np.flatnonzero(inputs["valid"])
    donors = [store.arrays("omni", name) for name in store.names("train")[1:]]
    phases = {s.tobytes(): p for d in donors for s, p in zip(d["states"], d["phase"], strict=True)}
    given = [phases[state.tobytes()] for state in inputs["omni.states"][rows]]
    assert given == inputs["omni.phase"][rows].tolist()


@pytest.mark.parametrize(("condition", "heeds"), [("fused", True), ("no-phase", False)])
def test_only_no_phase_ignores_the_phase(store, first, condition, heeds):
    branch = trained_task(first, store, Job(condition, 0), "cpu").model.branches["states"]
    inputs = {"base.hidden": torch.ones(1, 10, 16), "omni.phase": torch.arange(1, 11)[None]}
    change = branch(torch.ones(1, 10, 32), branch.context(inputs))
    assert (change.std(dim=1).max() > 1e-3) == heeds


def test_dropout_of_the_evidence_acts_in_training_alone():
    branch = Branch(ResidualOptions(dropout=0.5), {"omni.states": (4, 16)}, 8)
    given = torch.randn(1, 3, 32), torch.ones(1, 3, 10)
    assert not torch.equal(branch(*given), branch(*given))
    assert torch.equal(branch.eval()(*given), branch(*given))


@pytest.mark.parametrize("fusion", ["mean", "concat-mlp"])
@pytest.mark.parametrize(("states", "layer1"), [(2048, 2048), (768, 64), (32, 2048), (576, 300)])
def test_the_control_has_as_many_parameters(fusion, states, layer1):
    base = {"inputs": ["x"], "embedding": layer1}
    recipe = load_recipe(
        "stage-one", {"model": {"base": base, "branches": {"states": {"fusion": fusion}}}}
    )
    counts = []
    for condition in ("fused", "control"):
        options = ForecasterOptions(**recipe.task_settings(condition)["model"])
        with torch.device("meta"):
            model = Forecaster(options, {"x": (8,), "omni.states": (4, states)})
            branch = model.residuals["states"]
            given = torch.zeros((layer1,) if condition == "control" else (4, states))
            assert {branch.part(given, at).shape for at in range(len(branch.readouts))} == {
                (states,)
            }
        counts.append(sum(tensor.numel() for tensor in branch.state_dict().values()))
    assert counts[1] == counts[0]


def test_frozen_tensors_are_unchanged_in_both_stages(base, first, second, tmp_path):
    """Checked on the model in memory, since checkpoints leave frozen tensors out."""
    original = load_checkpoint(base.checkpoint(base.jobs[0]))
    tuned = {name for name in original if not name.startswith("base.layer1.")}
    for run, condition, moving in [
        (first, "fused", set()),
        (second, "fused-continued", set()),
        (second, "fused", tuned),
    ]:
        task = started(run, condition)
        train(task, tmp_path)
        after = task.model.cpu().state_dict()
        assert {name for name in original if not torch.equal(after[name], original[name])} == moving


def test_stage_two_starts_as_stage_one_ended_and_trains_on_equal_terms(store, first, second):
    talk = store.recording("select0")
    tasks = {condition: started(second, condition) for condition in second.conditions}
    for condition, task in tasks.items():
        task.model.eval()
        before = probs(first, condition.removesuffix("-continued"))
        np.testing.assert_allclose(task.forecast(talk, talk.views[0]).probs, before, atol=1e-5)
        moved = second.summary(Job(condition, 1))["cross_validation"]["scale"] > 0
        assert np.allclose(probs(second, condition), before, atol=1e-5) != moved
        assert np.array_equal(
            task.batches(0)[3]["target.classes"], tasks["fused"].batches(0)[3]["target.classes"]
        )
    assert [factor for _, factor in tasks["fused"].parameter_groups()] == [0.1, 1.0]
    assert tasks["fused"].options.training.learning_rate == 5e-3
    assert len({second.summary(job)["steps"] for job in second.jobs}) == 1


def test_a_fine_tuned_window_starts_from_the_frozen_base_s_state(second):
    """So before any step, its loss is that of the stored outputs."""
    losses = []
    for task in (started(second, condition) for condition in ("fused", "fused-continued")):
        task.model.eval()
        losses.append(
            [task.loss(to_tensors(batch, task.device)).item() for batch in epoch(task, 0)]
        )
    np.testing.assert_allclose(*losses, atol=1e-6)


def test_stage_two_refuses_what_it_cannot_continue(store, base, first, tmp_path):
    for changes, cause in [
        ({}, "give its folder as --base"),
        ({"base": str(base.path)}, "has no condition fused"),
        ({"base": str(first.path), "seeds": [7]}, "seed 7"),
    ]:
        with pytest.raises(FloorcastError, match=cause):
            run_recipe("stage-two", store.path, tmp_path / "run", changes)
    original = store.feature("omni")
    plant_states(store, noise)
    try:
        with pytest.raises(FloorcastError, match="is not the one that"):
            run_recipe("stage-two", store.path, tmp_path / "run", {"base": str(first.path)})
    finally:
        store.set_feature("omni", original)


def test_no_tensor_strays_from_the_device(base, first, second):
    for run in (base, first, second):
        check_one_device(run)
