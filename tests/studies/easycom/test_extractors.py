import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import ResNetConfig, ResNetModel, Wav2Vec2Config, Wav2Vec2Model

import floorcast
from floorcast.formats.media import Picture, probe, read_pictures, read_sound
from floorcast.frontend.media_rows import MediaRows
from floorcast.store.prepare import prepare
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.studies.easycom.features import resnet, wav2vec2
from floorcast.training.extract import extract
from tests.studies.easycom import egospeak_reference as reference
from tests.studies.easycom.test_base import SMALL, save
from tests.trees import snapshot

ROWS = 9


def saved(model, folder):
    with torch.no_grad():  # norms start as the identity, which would hide their misuse
        for name, tensor in model.state_dict().items():
            if "norm" in name and tensor.is_floating_point():
                tensor += torch.rand_like(tensor) / 2
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Tiny models with random weights, by kind."""
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    sizes = {"conv_dim": [8] * 7, "hidden_size": 16, "intermediate_size": 8}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    layered = Wav2Vec2Config(feat_extract_norm="layer", conv_bias=True, **sizes)
    pictures = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    return {
        "group": saved(Wav2Vec2Model(Wav2Vec2Config(**sizes)), folder / "group"),
        "layer": saved(Wav2Vec2Model(layered), folder / "layer"),
        "resnet": saved(ResNetModel(pictures), folder / "resnet"),
    }


def extractor(name, kind):
    if kind == "resnet":
        return resnet.Extractor(resnet.Options(model=name, width=64, height=32), "cpu")
    return wav2vec2.Extractor(wav2vec2.Options(model=name), "cpu")


def media(seed):
    rng = np.random.default_rng(seed)
    loudness = np.repeat(rng.uniform(0.002, 0.2, ROWS), 3200)
    sound = (rng.normal(0.1, 1, (2, ROWS * 3200)) * loudness).astype(np.float32)
    return sound, rng.integers(0, 256, (ROWS * 4, 32, 64, 3), np.uint8)


def values(extractor, sound, frames, cuts=()):
    state, parts = extractor.new_state(), []
    for first, past in itertools.pairwise([0, *cuts, ROWS]):
        pictures = list(map(Picture.from_rgb, frames[4 * first : 4 * past]))
        block = MediaRows(first, sound[:, first * 3200 : past * 3200], pictures)
        parts.append(extractor.step(block, state)["values"])
    return np.concatenate(parts)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)  # float16


@pytest.mark.parametrize("kind", ["group", "layer", "resnet"])
def test_the_future_and_the_steps_change_nothing(models, kind):
    made = extractor(models[kind], kind)
    (sound, frames), (other_sound, other_frames) = media(0), media(1)
    whole = values(made, sound, frames)
    assert_close(values(made, sound, frames, cuts=[1, 2, 7]), whole)
    sound[:, 5 * 3200 :], frames[5 * 4 :] = other_sound[:, 5 * 3200 :], other_frames[5 * 4 :]
    changed = values(made, sound, frames)
    np.testing.assert_array_equal(changed[:5], whole[:5])
    assert (changed[5] != whole[5]).any()


def check_wav2vec2(name):
    """While nothing is forgotten, a row is the stock model's end on the sound up to its cutoff."""
    sound, frames = media(0)
    found = values(extractor(name, "wav2vec2"), sound, frames)
    stock = Wav2Vec2Model.from_pretrained(name).eval()
    for row in (0, 3, ROWS - 1):
        wave = np.pad(sound.mean(axis=0)[: (row + 1) * 3200], (80, 0))
        wave = (wave - wave.mean()) / np.sqrt(wave.var() + 1e-7)
        with torch.no_grad():
            expected = stock(torch.from_numpy(wave)[None]).extract_features[0, -10:].flatten()
        # Rows overlap by 80 samples, which the running statistics count twice.
        error = np.linalg.norm(found[row] - expected.numpy()) / expected.norm()
        assert error < (0.03 if row else 0.003)
    return found


def check_resnet(name):
    sound, frames = media(0)
    images = (frames[3::4] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        stock = ResNetModel.from_pretrained(name).eval()
        expected = stock(torch.from_numpy(images).float().permute(0, 3, 1, 2)).pooler_output
    found = values(extractor(name, "resnet"), sound, frames)
    assert_close(found, expected.flatten(1))
    return found


def test_they_agree_with_the_stock_models(models):
    check_wav2vec2(models["group"])
    check_wav2vec2(models["layer"])
    check_resnet(models["resnet"])


@pytest.mark.hub
def test_they_agree_with_the_pretrained_models():
    assert check_wav2vec2("facebook/wav2vec2-base-960h").shape == (ROWS, 5120)
    assert check_resnet("microsoft/resnet-50").shape == (ROWS, 2048)


def test_silence_and_missing_frames_give_finite_values(models):
    nothing = MediaRows(0, np.zeros((1, 6400), np.float32), [None] * 8)
    hearing = extractor(models["group"], "wav2vec2")
    assert np.isfinite(hearing.step(nothing, hearing.new_state())["values"]).all()
    assert not extractor(models["resnet"], "resnet").step(nothing, {})["valid"].any()


def test_a_model_of_the_wrong_kind_is_refused(models, rendered, tmp_path, refused):
    store = prepare("easycom", rendered, tmp_path / "store").path
    assert models["group"] in refused("extract", store, "resnet", f"--set=model={models['group']}")


@pytest.fixture(scope="module")
def extracted(models, rendered, tmp_path_factory):
    store = prepare("easycom", rendered, tmp_path_factory.mktemp("extracted") / "store").path
    extract(store, "wav2vec2", {"model": models["group"]})
    extract(store, "resnet", {"model": models["resnet"], "width": 64, "height": 36})
    return store


def test_extraction_resumes_to_the_same_bytes(models, extracted, tmp_path):
    store = shutil.copytree(extracted, tmp_path / "store")
    (store / "features/wav2vec2/feature.json").unlink()
    unfinished = min((store / "features/wav2vec2").glob("*/*"))
    unfinished.rename(unfinished.with_name(".partial-killed"))
    extract(store, "wav2vec2", {"model": models["group"]})
    assert snapshot(store) == snapshot(extracted)


def test_weights_keep_to_their_features(models, extracted, rendered, tmp_path, cli, refused):
    store = shutil.copytree(extracted, tmp_path / "store")
    released = save(tmp_path / "released.pth", reference.random_weights(16 + 80, 8, 8))
    base = ("run", "base", "--store", store, "-o", tmp_path / "run", "--base")
    assert "belong to its released features" in refused(*base, released)
    prepare("egospeak", rendered, store)
    ours = '--set=model.base.inputs=["resnet.values", "wav2vec2.values"]'
    assert "belong to its released features" in refused(*base, released, ours)
    cli("run", "base-train", "--store", store, *SMALL, "-o", tmp_path / "trained")
    theirs = '--set=model.base.inputs=["egospeak-audio.values"]'
    assert "belongs to resnet.values" in refused(*base, tmp_path / "trained", theirs)
    checkpoint = tmp_path / "trained/base/seed-0/checkpoint_best.pt"
    assert "give the run's folder" in refused(*base, checkpoint)
    extract(store, "wav2vec2", {"model": models["group"], "memory_s": 1})
    assert "another wav2vec2" in refused(*base, tmp_path / "trained")


def test_an_exported_base_streams_as_its_run_did(extracted, tmp_path, cli):
    cli("run", "base-train", "--store", extracted, *SMALL, "-o", tmp_path / "run")
    cli("export", tmp_path / "run", "-o", tmp_path / "model")
    run, recording = Run(tmp_path / "run"), Store(extracted).recording("Session_12")
    clip = recording.clips[0]
    sound = np.concatenate(list(read_sound(Path(clip.sound))), axis=1).mean(axis=0)
    frames = [(time_s, p.rgb()) for time_s, p in read_pictures(Path(clip.video), clip.banner)]
    stream = floorcast.load(tmp_path / "model").stream(probe(Path(clip.sound)).rate)
    found = stream.push(sound, frames=frames)
    expected = run.forecast(*run.jobs, recording, *recording.views)
    np.testing.assert_allclose(found.probs[: clip.rows], expected.probs[: clip.rows], atol=1e-3)
    assert clip.banner
    raw = [(time_s, p.rgb()) for time_s, p in read_pictures(Path(clip.video))]
    stream.reset()
    np.testing.assert_allclose(stream.push(sound, frames=raw).probs, found.probs, atol=1e-3)
