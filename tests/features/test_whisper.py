import dataclasses
import itertools

import numpy as np
import pytest
import torch
from scipy.io import wavfile
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration
from transformers.audio_utils import spectrogram, window_function
from transformers.models.whisper.modeling_whisper import WhisperEncoder, WhisperModel

import floorcast
from floorcast.corpora.recording import Clip, Corpus
from floorcast.corpora.scenes.voices import buzzing_voice
from floorcast.features.whisper import Extractor, WhisperOptions
from floorcast.frontend.media_rows import MediaRows
from floorcast.store.store import Store, write_store
from floorcast.training.export import export
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe
from tests.factories import recording
from tests.language_model import save_language_model

ROW = 3200


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    config = WhisperConfig(
        d_model=16,
        encoder_layers=5,
        encoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=8,
        max_source_positions=200,
        init_std=0.2,
    )
    torch.manual_seed(0)
    WhisperForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def noise(rows, seed=0):
    """Its level varies by more than the log-mel's range."""
    rng = np.random.default_rng(seed)
    level = np.repeat(10 ** rng.uniform(-6, -0.7, 2 * rows), ROW // 2)
    return (level * rng.standard_normal((2, rows * ROW))).astype(np.float32)


def states(model, sound, cuts=(), **options):
    extractor = Extractor(WhisperOptions(model=model, **options), "cpu")
    state, bounds = extractor.new_state(), [0, *cuts, sound.shape[1] // ROW]
    blocks = [MediaRows(a, sound[:, a * ROW : b * ROW]) for a, b in itertools.pairwise(bounds)]
    return np.concatenate([extractor.step(block, state)["states"] for block in blocks])


@torch.no_grad()
def stock_states(model, sound, row, window_s, layers, frames):
    """`transformers`' own spectrogram and whole encoder, built for this window's length."""
    mels, trained = round(100 * window_s), WhisperModel.from_pretrained(model).encoder
    weights = trained.state_dict()
    weights["embed_positions.weight"] = weights["embed_positions.weight"][: mels // 2]
    trained.config.max_source_positions = mels // 2
    encoder = WhisperEncoder(trained.config).eval()
    encoder.load_state_dict(weights)
    past = np.concatenate([np.zeros(160 * mels + 240), sound.mean(axis=0)[: (row + 1) * ROW]])
    mel = spectrogram(
        past[-(160 * mels + 240) :],
        window_function(400, "hann"),
        frame_length=400,
        hop_length=160,
        power=2,
        center=False,
        mel_filters=WhisperFeatureExtractor(trained.config.num_mel_bins).mel_filters,
        log_mel="log10",
    )
    mel = torch.tensor((np.maximum(mel, mel.max() - 8) + 4) / 4)
    hidden = encoder(mel[None], output_hidden_states=True).hidden_states
    return torch.cat(hidden[-layers:])[:, -frames:].mean(dim=1).numpy()


@pytest.mark.parametrize(("window_s", "layers", "frames"), [(2, 4, 5), (0.6, 1, 1), (4, 5, 10)])
def test_states_are_the_stock_encoders(whisper, window_s, layers, frames):
    sound, options = noise(24), {"window_s": window_s, "layers": layers, "frames": frames}
    ours = states(whisper, sound, **options)
    assert ours.shape == (24, layers, 16)
    for row in (0, 7, 23):
        expected = stock_states(whisper, sound, row, **options)
        np.testing.assert_allclose(ours[row], expected, atol=2e-4)


def test_a_louder_future_leaves_the_past_unchanged(whisper):
    quiet = noise(20) / 100
    loud = np.concatenate([quiet[:, : 12 * ROW], np.sign(noise(8, seed=1))], axis=1)
    before, after = states(whisper, quiet), states(whisper, loud)
    assert np.array_equal(before[:12], after[:12])
    assert np.abs(before[12] - after[12]).max() > 0.01


def test_sound_from_before_the_window_is_forgotten(whisper):
    sound = noise(20)
    other = np.concatenate([noise(5, seed=1), sound[:, 5 * ROW :]], axis=1)
    change = np.abs(states(whisper, sound) - states(whisper, other)).max(axis=(1, 2))
    assert change[:14].all()
    assert not change[15:].any()


@pytest.mark.parametrize("seed", range(4))
def test_steps_and_batches_of_any_size_give_the_same_states(whisper, seed):
    rng, sound, window_s = np.random.default_rng(seed), noise(30, seed), [0.2, 1.4, 2, 3][seed]
    cuts = np.unique(rng.integers(1, 30, 4 + 12 * seed))
    pieces = states(whisper, sound, cuts, batch=1 + seed, window_s=window_s)
    np.testing.assert_allclose(pieces, states(whisper, sound, window_s=window_s), atol=1e-4)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, talks = tmp_path_factory.mktemp("heard"), []
    for seed, split in enumerate(["train", "select"]):
        wavfile.write(folder / f"{split}.wav", 16000, noise(55, seed).T)
        talk = recording(split, split, seed, 11, clips=[Clip(0, 55, str(folder / f"{split}.wav"))])
        talks.append(dataclasses.replace(talk, views=talk.views[:1]))
    return write_store(folder / "store", Corpus("made-up", talks)).path


def test_each_setting_but_the_batch_is_another_feature(store, whisper):
    def key(**options):
        name = extract(store, "whisper", {"model": whisper} | options, name="keyed")
        return Store(store).feature(name).key

    assert len({key(), key(window_s=1), key(layers=2), key(frames=1)}) == 4
    assert key(batch=3) == key()


def test_what_the_model_cannot_give_is_refused(store, whisper, refused, tmp_path):
    command = ("extract", store, "whisper", "--set", f"model={whisper}", "--set")
    assert "has 5 layers" in refused(*command, "layers=6")
    assert "at most 4 s" in refused(*command, "window_s=4.2")
    assert "window_s" in refused(*command, "window_s=0.5")
    assert "not Whisper" in refused(*command, f"model={save_language_model(tmp_path)}")


def test_stage_one_exports_and_streams_what_it_scored(store, whisper, tmp_path):
    extract(store, "logmel")
    extract(store, "whisper", {"model": whisper})
    quick = {"training": {"epochs": 2, "learning_rate": 0.01, "keep": "last"}, "seeds": [0]}
    sizes = {"inputs": ["logmel.values"], "embedding": 16, "hidden": 8}
    base = run_recipe("base-train", store, tmp_path / "base", quick | {"model": {"base": sizes}})
    changes = {"base": str(base.path), "model": {"branches": {"states": {"feature": "whisper"}}}}
    run = run_recipe("stage-one", store, tmp_path / "one", quick | changes | {"only": "fused"})
    assert "whisper" in export(run.path, tmp_path / "model").features
    talk, model = run.store().recording("select"), floorcast.load(tmp_path / "model")
    scored = run.forecast(run.jobs[0], talk, talk.views[0]).probs
    np.testing.assert_allclose(model.predict(talk.clips[0].sound).probs, scored, atol=1e-3)
    stream = model.stream(16000, channels=2)
    parts = [stream.push(part).probs for part in np.array_split(noise(55, 1).T, 37)]
    np.testing.assert_allclose(np.concatenate(parts), scored, atol=1e-3)


@pytest.mark.hub
def test_the_real_whisper_tiny():
    sound = buzzing_voice(0).samples[None, : 20 * ROW].astype(np.float32)
    sound /= 4 * np.abs(sound).max()
    options = WhisperOptions()
    ours = states(options.model, sound, [7])
    assert ours.shape == (20, 4, 384)
    for row in (3, 19):
        expected = stock_states(options.model, sound, row, options.window_s, 4, options.frames)
        np.testing.assert_allclose(ours[row], expected, atol=2e-3)
