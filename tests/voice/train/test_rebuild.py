"""The commands that make the bundled model, at a tiny size."""

import numpy as np
import pytest
import torch
from scipy.special import logit
from transformers import AutoModel

import floorcast
from floorcast.cli import main
from floorcast.corpora.recording import Corpus
from floorcast.corpora.scenes import noise
from floorcast.corpora.scenes.acoustics import stretch
from floorcast.corpora.scenes.speech import speak
from floorcast.corpora.scenes.voices import buzzing_voice, find_phrases, rms
from floorcast.formats.tables import write_table
from floorcast.formats.transcripts import write_rttm
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.results import read_metrics
from floorcast.store.ledger import looks
from floorcast.store.runs import Run
from floorcast.store.store import Store, write_store
from floorcast.timeline.rows import Labels, Span, Word
from floorcast.timeline.windows import KINDS, find_windows
from floorcast.training.loop import to_tensors
from floorcast.training.runner import trained_task
from floorcast.voice.train.networks.prosody import ProsodyNetwork, ProsodyOptions
from floorcast.voice.train.networks.voice_activity import DetectorOptions, VoiceActivityDetector
from floorcast.voice.train.scenes.channels import Sounds
from floorcast.voice.train.scenes.monologues import render_monologue
from floorcast.voice.train.word_teacher import Teacher
from tests.factories import recording, small_store
from tests.language_model import save_language_model
from tests.meta_device import check_one_device
from tests.runtime.test_predict import CALL

SMALL_DETECTOR = ["model.channels=[4,4,4]", "model.width=16"]


def write_sounds(folder):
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
    write_sounds(home / "sounds")

    def settings(*assignments):
        return [part for text in ("training.loaders=0", *assignments) for part in ("--set", text)]

    detector = settings(
        *SMALL_DETECTOR,
        "batches={windows=4,rows=10}",
        "training.learning_rate=0.01",
        "training.epochs=3",
    )
    prosody = settings("model.width=16", "batches={windows=2,rows=30}", "training.epochs=2")
    mostly_the_word = save_language_model(home / "teacher", spread=0.05)  # little of its context
    teacher = [f"teacher={mostly_the_word}", "teacher_layers=2"]
    encoder = settings(*teacher, "model.width=32", "batches={windows=2,rows=20}")
    forecaster = settings(
        "model.head.width=16",
        "training.epochs=2",
        "batches.rows=32",
        "retime.side_talk=0.3",
        "batches.windows=4",
        "model.head.message_width=8",
    )
    behind_detector = ["--store", store, "--base", home / "detector"]
    behind_encoder = ["--store", store, "--base", home / "encoder"]
    for command in [
        ["extract", store, "scenes", "--set", f"sounds={home / 'sounds'}", "--set", "passes=2"],
        [
            "extract",
            store,
            "monologues",
            "--set",
            f"sounds={home / 'sounds'}",
            "--set",
            "share=0.8",
        ],
        ["run", "voice-activity", "--store", store, "-o", home / "detector", *detector],
        ["run", "prosody", *behind_detector, "-o", home / "prosody", *prosody],
        ["extract", store, "detected-activity", "--set", f"detector={home / 'detector'}"],
        ["run", "word-encoder", "--store", store, "-o", home / "encoder", *encoder],
        ["run", "bundled", *behind_encoder, "-o", home / "run", *forecaster],
        ["export", home / "run", "--with", home / "prosody", "-o", home / "model"],
    ]:
        assert main([str(part) for part in command]) == 0
    return home


def test_the_detector_learns(built):
    scores = {line.metric: line.value for line in read_metrics(built / "detector/metrics.csv")}
    assert min(scores["ap_wearer_now"], scores["ap_others_now"]) > 75  # chance is about 45


def test_the_encoder_follows_its_teacher(built):
    scores = {line.metric: line.value for line in read_metrics(built / "encoder/metrics.csv")}
    assert min(scores["explained_probes"], scores["explained_axes"]) > 25  # a constant gives 0


def test_the_teacher_is_the_stock_model_and_is_causal(built):
    teacher = Teacher(str(built / "teacher"), 2, torch.float32, torch.device("cpu"))
    words = [Word("A", "Well", 0, 300), Word("A", "T_V_", 300, 600), Word("A", "so", 5000, 5300)]
    longer = teacher.states(words + [Word("A", "yeah", 5300, 5600)] * 200)
    np.testing.assert_allclose(teacher.states(words), longer[:3], atol=1e-3)
    stock = AutoModel.from_pretrained(built / "teacher")
    spoken = teacher.tokenizer.encode(".\nWell TV.\nSo")
    tokens = teacher.tokenizer.encode("Transcript of a meeting:\n") + spoken[:1] * 24 + spoken
    states = stock(torch.tensor([tokens]), output_hidden_states=True).hidden_states[2]
    np.testing.assert_allclose(longer[2], stock.norm(states)[0, -1].detach(), atol=2e-3)


def test_an_encoder_and_its_forecaster_say_what_they_lack(built, refused, tmp_path):
    wordless = write_store(tmp_path / "s", Corpus("x", [recording("a", "train", 0, words=[])]))
    assert "no training words" in refused(
        "run", "word-encoder", "--store", wordless.path, "-o", tmp_path / "r"
    )
    encoder = ("run", "word-encoder", "--store", built / "store", "-o", tmp_path / "deep")
    assert "has 4 layers" in refused(*encoder, "--set", f"teacher={built / 'teacher'}")
    run = ("run", "bundled", "--store", built / "store", "-o", tmp_path / "run")
    assert "has no word encoder" in refused(*run, "--base", built / "detector")


def test_an_encoder_keeps_no_states_and_costs_no_look(built, cli, refused):
    assert not list((built / "encoder").rglob("*.npy"))
    cli("freeze", built / "encoder")
    assert "through a forecaster" in refused("test", built / "encoder")
    assert not looks(Store(built / "store"))


def test_half_weights_take_less_room_and_change_little(built, cli, tmp_path):
    cli("export", built / "run", "--with", built / "prosody", "--half", "-o", tmp_path / "m")
    folders, sound = (tmp_path / "m", built / "model"), buzzing_voice(0).samples
    half, whole = ((folder / "forecaster.onnx").stat().st_size for folder in folders)
    assert half < whole - 40_000
    half, whole = (floorcast.load(folder).stream().push(sound).probs for folder in folders)
    assert 0 < np.abs(half - whole).max() < 0.005


@pytest.mark.parametrize("mode", ["group", "pair"])
def test_the_exported_model_gives_the_runs_own_forecasts(built, tmp_path, mode):
    run = Run(built / "run")
    recording, view = next(v for v in run.views(run.store(), "select") if v[1].mode == mode)
    write_rttm(tmp_path / "a.rttm", "a", recording.speech)
    lines = [f"a {w.speaker} {w.start_ms / 1000} 0.3 {w.text}\n" for w in recording.words]
    (tmp_path / "a.ctm").write_text("".join(lines))
    model = floorcast.load(built / "model")
    got = model.predict(
        tmp_path / "a.rttm", view.wearer, tmp_path / "a.ctm", mode=mode, duration=50
    )
    for name, expected in run.forecast(run.jobs[0], recording, view).arrays().items():
        if name != "valid":
            np.testing.assert_allclose(got.arrays()[name], expected, atol=1e-5)


def test_export_overwrites_nothing(built, refused):
    assert "not empty" in refused("export", built / "run", "-o", built / "model")
    assert "not a forecaster" in refused("export", built / "detector", "-o", built / "new")


def test_the_prosody_network_needs_a_detector(built, refused):
    prosody = ("run", "prosody", "--store", built / "store", "-o", built / "refused")
    assert "needs a run of voice-activity" in refused(*prosody)
    assert "needs a run of voice-activity" in refused(*prosody, "--base", built / "run")


def test_a_detector_alone_gives_no_prosody(built, cli, tmp_path):
    cli("export", built / "run", "--with", built / "detector", "-o", tmp_path / "model")
    sound = buzzing_voice(0).samples
    with_prosody, without = (
        floorcast.load(path).stream().push(sound) for path in (built / "model", tmp_path / "model")
    )
    np.testing.assert_allclose(with_prosody.now, without.now, atol=1e-6)
    assert np.all(without.extras["complete"] == 0.5)
    assert with_prosody.extras["complete"].std() > 0.001


def test_a_prosody_networks_logits_are_added_to_enter(built, cli, tmp_path):
    weights = ["--set", "turn-end.final=0.5", "--set", "turn-end.distilled=0.5"]
    cli("export", built / "run", "--with", built / "prosody", *weights, "-o", tmp_path / "model")
    weighted, plain = (
        floorcast.load(path).stream().push(buzzing_voice(0).samples)
        for path in (tmp_path / "model", built / "model")
    )
    added = logit(weighted.enter) - logit(plain.enter)
    np.testing.assert_allclose(added, logit(plain.extras["complete"]), atol=1e-3)


@pytest.mark.parametrize("epochs", [0, 1])
def test_fine_tuning_starts_from_the_bundled_model(built, cli, tmp_path, epochs):
    brief = ["--set", f"training.epochs={epochs}", "--set", "batches={windows=2,rows=64}"]
    cli("run", "fine-tune", "--store", built / "store", *brief, "-o", tmp_path / "run")
    cli("export", tmp_path / "run", "-o", tmp_path / "model")
    tuned, bundled = (floorcast.load(at).predict(CALL, "0") for at in (tmp_path / "model", None))
    change = max(
        np.abs(tuned.probs - bundled.probs).max(), np.abs(tuned.enter - bundled.enter).max()
    )
    assert 0.01 < change < 0.5 if epochs else change < 0.01


def test_a_word_with_a_meaning_counts_though_it_was_never_trained_on(built):
    def after(word):
        stream = floorcast.load(built / "model").stream()
        stream.push_words(word)
        return stream.push(np.zeros(6400)).probs

    assert np.array_equal(after("zebra"), after("quagga"))
    assert np.abs(after("virtual") - after("zebra")).max() > 1e-4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["group", "pair"])
def test_an_event_is_the_first_change_in_the_rows_that_its_window_has_left(
    built, tmp_path, mode, kind
):
    times = np.random.default_rng(0).integers(200, 5000, (2, 200)).cumsum(axis=1).reshape(2, -1, 2)
    spans = [Span(who, *ends) for who, own in zip("AB", times, strict=True) for ends in own]
    write_rttm(tmp_path / "a.rttm", "a", spans)
    model, swapped = floorcast.load(built / "model"), "pair" if mode == "group" else "group"
    forecast = model.predict(tmp_path / "a.rttm", "A", mode=mode)
    silent, wearer, others = forecast.probs.T
    alone = model.predict(tmp_path / "a.rttm", "B", mode=swapped).probs.T[2]
    stays, ends = (silent, alone) if kind == "entry" else ((wearer - alone).clip(1e-5), others)
    windows, terms, given = find_windows(Labels.unbroken(*forecast.now.T > 0.5), kind), [], []
    for start, length in zip(windows.start, windows.length, strict=True):
        for age, row in enumerate(range(start, start + length)):
            chance = sum(stays[:k, row].prod() * ends[k, row] for k in range(10 - age))
            terms.append([1, logit(min(chance, 1 - 1e-5)), max(age - 2, 0)])
            given.append(logit(event_scores(forecast)[kind][row]))
    calibration = np.linalg.lstsq(terms, given)[0]
    assert max(term[2] for term in terms) == 7  # some window lasts its ten rows
    assert calibration[1] > 0.5
    np.testing.assert_allclose(terms @ calibration, given, atol=1e-3)


def test_events_by_rule_need_both_modes_horizons(built, refused, tmp_path):
    run = ("run", "timing", "--store", built / "store", "-o", tmp_path / "run")
    assert "need `both_modes`" in refused(
        *run, "--set", "task=voice-forecast", "--set", "model.head.events_by_rule=true"
    )


@pytest.mark.parametrize("network", ["detector", "prosody"])
def test_the_sound_networks_are_causal(network):
    torch.manual_seed(0)
    detector, prosody = (
        VoiceActivityDetector(DetectorOptions()).eval(),
        ProsodyNetwork(ProsodyOptions()).eval(),
    )

    def hear(mel):
        speech = detector(mel)[0][:, 1]
        return speech if network == "detector" else prosody(mel[:, 1], speech.sigmoid())[0]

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
    sounds = Sounds([buzzing_voice(seed)], silence, silence)
    sound, pauses = render_monologue(sounds, 320_000, np.random.default_rng(seed))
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


def test_one_pass_gives_the_other_views_forecast(built):
    run = Run(built / "run")
    task = trained_task(run, run.store(), run.jobs[0], "cpu")
    recording = run.store().recording("talk3")
    outputs = {}
    for view in recording.views[::3]:
        inputs = task.read(task.source(recording, view, training=False), frozen=False)
        outputs[view.name] = task.model.both_views(
            to_tensors({k: np.array(v[None]) for k, v in inputs.items()}, "cpu")
        )
    group, pair = outputs["group-A"], outputs["pair-A"]
    torch.testing.assert_close(group[1].logits, pair[0].logits)
    torch.testing.assert_close(pair[1].events, group[0].events)
    assert not torch.allclose(group[0].logits, pair[0].logits, atol=0.01)


def test_no_tensor_strays_from_the_device(built):
    for index in built.glob("*/run.json"):
        check_one_device(Run(index.parent))
