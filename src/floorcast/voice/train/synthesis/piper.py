"""Speech from Piper's voices that were trained on public-domain recordings."""

import functools
import json
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

RATE = 16000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "kristin": "en/en_US/kristin/medium/en_US-kristin-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


@functools.cache
def load_voice(name: str) -> PiperVoice:
    model = hf_hub_download("rhasspy/piper-voices", VOICES[name])
    config = Path(hf_hub_download("rhasspy/piper-voices", VOICES[name] + ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return PiperVoice(
        session=onnxruntime.InferenceSession(model, options),
        config=PiperConfig.from_dict(json.loads(config.read_text())),
    )


def speak(voice: PiperVoice, text: str, slowness: float = 1.0) -> np.ndarray:
    """`text` as mono samples at 16 kHz."""
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=slowness))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return 0.5 * soxr.resample(samples, voice.config.sample_rate, RATE)
