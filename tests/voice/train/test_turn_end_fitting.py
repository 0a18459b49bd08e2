import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperModel

from floorcast.corpora.scenes.voices import buzzing_voice
from floorcast.runtime.graph import Graph
from floorcast.voice.completeness import WINDOW
from floorcast.voice.train.networks.speech_encoder import SpeechEncoder
from floorcast.voice.train.turn_end import export_encoder, fit_fusion, fit_readouts
from floorcast.voice.train.turn_end_examples import Examples


def planted(seed, count=600):
    """The first state tells the outcome. Each source has an offset of its own."""
    rng = np.random.default_rng(seed)
    ended, states = rng.random(count) < 0.5, rng.normal(size=(count, 12)) + 5 * rng.normal(size=12)
    states[:, 0] += 2 * ended
    return Examples(states, ended, np.array(list("abc"))[np.arange(count) % 3])


def test_a_calls_fold_finds_the_signal_without_that_call():
    found = {"spoken": planted(0), "read": planted(1), "calls": planted(2)}
    states, ended, origin = found["calls"]
    readouts = fit_readouts(found)
    assert roc_auc_score(ended[origin == "a"], states[origin == "a"] @ readouts["a"][:-1]) > 0.88
    turned = Examples(states, ended ^ (origin == "a"), origin)
    others = fit_readouts(found | {"calls": turned})
    ratios = {name: others[name] / readouts[name] for name in readouts}
    assert np.ptp(ratios["a"]) < 1e-6 < 0.01 < np.ptp(ratios["b"])


def test_the_fusion_finds_the_weights_that_made_the_outcomes():
    rng, weights = np.random.default_rng(0), np.array([0.8, 0.6, 0.3, 0.4, -0.4])
    inputs = np.column_stack([rng.normal(size=(20_000, 4)), np.ones(20_000)])
    inputs[2000:, 2:4] = 0  # words and an outside score are mostly absent
    ended = rng.random(20_000) < expit(inputs @ weights)
    np.testing.assert_allclose(fit_fusion(inputs, ended), weights, atol=0.08)


@pytest.fixture(scope="module")
def encoder():
    torch.manual_seed(0)
    sizes = {"encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 64, "decoder_ffn_dim": 8}
    config = WhisperConfig(d_model=48, max_source_positions=WINDOW // 320, **sizes)
    return WhisperModel(config).encoder.eval()


@torch.no_grad()
def test_the_speech_encoder_is_whispers_at_any_level(encoder, tmp_path):
    sound = buzzing_voice(0).samples[:WINDOW]
    sound = sound + np.random.default_rng(0).normal(0, 0.01, WINDOW).astype(np.float32)
    extractor = WhisperFeatureExtractor(chunk_length=3)
    mel = extractor(sound, sampling_rate=16000, return_tensors="pt").input_features
    outputs = []
    for layer in encoder.layers:
        layer.register_forward_hook(lambda _, inputs, output: outputs.append(output))
    encoder(mel - mel.max() + 1.25)
    stock = torch.nn.functional.layer_norm(torch.cat(outputs), (48,))[:, -28:-4].mean(1).flatten()
    for gain in (1, 0.01):
        ours = SpeechEncoder(encoder, WINDOW)(torch.tensor(gain * sound)[None])[0]
        torch.testing.assert_close(ours, stock, atol=0.01, rtol=0)
    export_encoder(encoder, tmp_path / "encoder.onnx")
    quantised = Graph(tmp_path / "encoder.onnx", 1).run({"sound": sound[None]})["states"][0]
    np.testing.assert_allclose(quantised, stock, atol=0.1)
