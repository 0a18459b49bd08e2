"""The commands that make the bundled model, at a tiny size."""

import dataclasses

import numpy as np
import pytest
import torch
from scipy.special import logit

import floorcast
from floorcast.cli import main
from floorcast.corpora.scenes import noise
from floorcast.corpora.scenes.acoustics import stretch
from floorcast.corpora.scenes.channels import Bank
from floorcast.corpora.scenes.monologues import render_monologue
from floorcast.corpora.scenes.speech import speak
from floorcast.corpora.scenes.voices import buzzing_voice, find_phrases, rms
from floorcast.experiments.loop import to_tensors
from floorcast.experiments.runner import trained_task
from floorcast.formats.tables import write_table
from floorcast.formats.transcripts import write_rttm
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.results import read_metrics
from floorcast.models.ending import Ending, EndingOptions
from floorcast.models.listener import Listener, ListenerOptions
from floorcast.store.runs import Run
from tests.factories import small_store

SMALL_LISTENER = ["model.channels=[4,4,4]", "model.width=16"]


def write_bank(folder):
    lines = []
    for name in ("voices", "noise", "music"):
        (folder / name).mkdir(parents=True)
    for seed in range(3):
        voice = buzzing_voice(seed)
        np.save(folder / f"voices/{seed}.npy", voice.samples)
        lines += [(f"{seed}.npy", p.start / 16000, p.end / 16000, 1) for p in voice.phrases]
    write_table(folder / "voices/index.csv", ["file", "start_s", "end_s", "final"], lines)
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
    ending = settings("model.width=16", "batches={windows=2,rows=30}", "training.epochs=2")
    words = ["so", "yeah", "hotel"]
    np.savez(home / "words.npz", words=words, vectors=np.random.default_rng(0).normal(size=(3, 64)))
    forecaster = settings(
        "model.head.width=16",
        "training.epochs=2",
        "batches.rows=32",
        "retime.side_talk=0.3",
        f"model.branches.words.meanings={home / 'words.npz'}",
    )
    behind_listener = ["--store", store, "--base", home / "listener"]
    for command in [
        ["extract", store, "scenes", "--set", f"bank={home / 'bank'}", "--set", "passes=2"],
        ["extract", store, "monologues", "--set", f"bank={home / 'bank'}", "--set", "share=0.8"],
        ["run", "listener", "--store", store, "-o", home / "listener", *listener],
        ["run", "ending", *behind_listener, "-o", home / "ending", *ending],
        ["extract", store, "heard", "--set", f"listener={home / 'listener'}"],
        ["run", "bundled", "--store", store, "-o", home / "run", *forecaster],
        ["export", home / "run", "--listener", home / "ending", "-o", home / "model"],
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


def test_the_ending_network_needs_a_listener(built, refused):
    ending = ("run", "ending", "--store", built / "store", "-o", built / "refused")
    assert "needs a listener" in refused(*ending)
    assert "needs a listener" in refused(*ending, "--base", built / "run")


def test_a_listener_alone_hears_no_ending(built, cli, tmp_path):
    cli("export", built / "run", "--listener", built / "listener", "-o", tmp_path / "model")
    sound = buzzing_voice(0).samples
    with_ending, without = (
        floorcast.load(path).stream().push(sound) for path in (built / "model", tmp_path / "model")
    )
    np.testing.assert_allclose(with_ending.now, without.now, atol=1e-6)
    assert np.all(without.extras["complete"] == 0.5)
    assert with_ending.extras["complete"].std() > 0.001


def test_a_word_with_a_meaning_counts_though_it_was_never_trained_on(built):
    def after(word):
        stream = floorcast.load(built / "model").stream()
        stream.push_words(word)
        return stream.push(np.zeros(6400)).probs

    assert np.array_equal(after("zebra"), after("quagga"))
    assert np.abs(after("hotel") - after("zebra")).max() > 1e-4


def test_enter_ranks_rows_as_the_horizons_do(built):
    run = Run(built / "run")
    forecast = run.forecast(run.jobs[0], *next(run.views(run.store(), "select")))
    ruled = event_scores(dataclasses.replace(forecast, enter=None))["entry"]
    assert np.corrcoef(logit(ruled), logit(forecast.enter))[0, 1] > 0.99999


@pytest.mark.parametrize("network", ["listener", "ending"])
def test_the_sound_networks_are_causal(network):
    torch.manual_seed(0)
    listener, ending = Listener(ListenerOptions()).eval(), Ending(EndingOptions()).eval()

    def hear(mel):
        speech = listener(mel)[0][:, 1]
        return speech if network == "listener" else ending(mel[:, 1], speech.sigmoid())[0]

    mel = 5 * torch.rand(1, 2, 8, 10, 64)
    changed = mel.clone()
    changed[:, :, 5:] = 1
    before, after = hear(mel), hear(changed)
    assert torch.equal(before[:, :5], after[:, :5])
    assert not torch.allclose(before[:, 5:], after[:, 5:])


@pytest.mark.parametrize("factor", [1.3, 4])
def test_stretched_sound_keeps_its_pitch_and_level(factor):
    tone = np.sin(2 * np.pi * 173 * np.arange(3200) / 16000).astype(np.float32)
    longer = stretch(tone, factor)
    assert len(longer) == 3200 * factor
    assert np.abs(np.fft.rfft(longer, 16000)).argmax() == pytest.approx(173, abs=1)
    assert rms(longer[: len(longer) * 3 // 4]) == pytest.approx(rms(tone), rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_monologue_is_quiet_in_its_pauses(seed):
    silence = [np.full(16000, 1e-9, np.float32)]
    bank = Bank([buzzing_voice(seed)], silence, silence)
    sound, pauses = render_monologue(bank, 320_000, np.random.default_rng(seed))
    pauses = [pause for pause in pauses if pause.end < len(sound)]
    before = np.array([rms(sound[max(0, p.start - 3200) : p.start]) for p in pauses])
    within = np.array([rms(sound[p.start + 1600 : p.end]) for p in pauses])
    assert np.median(before / within) > 2
    assert {pause.final == 0 for pause in pauses} == {True, False}  # some are hesitations


@pytest.mark.parametrize("seed", range(4))
def test_a_voice_sounds_in_its_spans_and_nowhere_else(seed):
    spans = [(8000, 11_000), (24_000, 90_000), (100_000, 112_000)]
    sound = speak(buzzing_voice(seed), spans, 128_000, np.random.default_rng(seed), 0.5)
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
