"""The commands that make the bundled model, at a tiny size."""

import numpy as np
import pytest
import torch

import floorcast
from floorcast.cli import main
from floorcast.corpora.scenes import noise
from floorcast.corpora.scenes.speech import speak
from floorcast.corpora.scenes.voices import buzzing_voice, find_phrases, rms
from floorcast.experiments.loop import to_tensors
from floorcast.experiments.runner import trained_task
from floorcast.formats.tables import write_table
from floorcast.formats.transcripts import write_rttm
from floorcast.metrics.results import read_metrics
from floorcast.models.listener import Listener, ListenerOptions
from floorcast.store.runs import Run
from tests.factories import small_store

SMALL_LISTENER = ["model.channels=[4,4,4]", "model.width=16", "model.ending_width=8"]


def write_bank(folder):
    lines = []
    for name in ("voices", "noise", "music"):
        (folder / name).mkdir(parents=True)
    for seed in range(3):
        voice = buzzing_voice(seed)
        np.save(folder / f"voices/{seed}.npy", voice.samples)
        lines += [
            (f"{seed}.npy", p.start / 16000, p.end / 16000, seed % 2, 0.5) for p in voice.phrases
        ]
    write_table(folder / "voices/index.csv", ["file", "start_s", "end_s", "final", "taught"], lines)
    for name in ("noise", "music"):
        np.save(folder / name / "a.npy", noise.bumps(80_000, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = tmp_path_factory.mktemp("rebuild")
    store = small_store(home / "store", seconds=50).path
    write_bank(home / "bank")

    def settings(*assignments):
        return [part for text in ("training.loaders=0", *assignments) for part in ("--set", text)]

    listener = settings(
        *SMALL_LISTENER,
        "batches={windows=4,rows=10}",
        "training.learning_rate=0.01",
        "training.epochs=3",
    )
    forecaster = settings("model.head.width=16", "training.epochs=2", "batches.rows=32")
    for command in [
        ["extract", store, "scenes", "--set", f"bank={home / 'bank'}"],
        ["run", "listener", "--store", store, "-o", home / "listener", *listener],
        ["extract", store, "heard", "--set", f"listener={home / 'listener'}"],
        ["run", "bundled-start", "--store", store, "-o", home / "clean", *forecaster],
        [
            "run",
            "bundled",
            "--store",
            store,
            "--base",
            home / "clean",
            "-o",
            home / "run",
            *forecaster,
        ],
        ["export", home / "run", "--listener", home / "listener", "-o", home / "model"],
    ]:
        assert main([str(part) for part in command]) == 0
    return home


def test_the_listener_learns(built):
    scores = {line.metric: line.value for line in read_metrics(built / "listener/metrics.csv")}
    assert min(scores["ap_wearer_now"], scores["ap_others_now"]) > 75  # chance is about 45


def test_the_exported_model_gives_the_runs_own_forecasts(built, tmp_path):
    run = Run(built / "run")
    recording, view = next(run.views(run.store(), "select"))
    write_rttm(tmp_path / "a.rttm", "a", recording.speech)
    lines = [f"a {w.speaker} {w.start_ms / 1000} 0.3 {w.text}\n" for w in recording.words]
    (tmp_path / "a.ctm").write_text("".join(lines))
    model = floorcast.load(built / "model")
    got = model.predict(tmp_path / "a.rttm", view.wearer, tmp_path / "a.ctm", duration=50)
    for name, expected in run.forecast(run.jobs[0], recording, view).arrays().items():
        if name != "valid":
            np.testing.assert_allclose(got.arrays()[name], expected, atol=1e-5)


def test_export_overwrites_nothing(built, refused):
    assert "not empty" in refused("export", built / "run", "-o", built / "model")
    assert "not a forecaster" in refused("export", built / "listener", "-o", built / "new")


def test_the_listener_is_causal():
    torch.manual_seed(0)
    listener, mel = Listener(ListenerOptions()).eval(), 5 * torch.rand(1, 2, 8, 10, 64)
    changed = mel.clone()
    changed[:, :, 5:] = 1
    before, after = listener(mel), listener(changed)
    for one, other in zip(before[:2], after[:2], strict=True):
        assert torch.equal(one[:, :, :5], other[:, :, :5])
        assert not torch.allclose(one[:, :, 5:], other[:, :, 5:])


@pytest.mark.parametrize("seed", range(4))
def test_a_voice_sounds_in_its_spans_and_nowhere_else(seed):
    spans = [(8000, 11_000), (24_000, 90_000), (100_000, 112_000)]
    sound, _ = speak(buzzing_voice(seed), spans, 128_000, np.random.default_rng(seed), 0.5)
    found = np.array([phrase[:2] for phrase in find_phrases(sound, 0, len(sound))])
    assert np.abs(found - spans).max() <= 480
    assert 0.7 < rms(sound[24_000:90_000]) < 1.4


def test_a_mirrored_pass_gives_the_other_views_forecast(built):
    run = Run(built / "run")
    task = trained_task(run, run.store(), run.jobs[0], "cpu")
    recording = run.store().recording("talk3")
    outputs = {}
    for view in recording.views[::3]:
        inputs = task.read(task.source(recording, view, training=False), frozen=False)
        outputs[view.name] = task.model(
            to_tensors({k: np.array(v[None]) for k, v in inputs.items()}, "cpu")
        )
    group, pair = outputs["group-A"], outputs["pair-A"]
    torch.testing.assert_close(group.mirror.logits, pair.logits)
    torch.testing.assert_close(pair.mirror.events, group.events)
    assert not torch.allclose(group.logits, pair.logits, atol=0.01)
