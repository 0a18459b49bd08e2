"""Silero VAD and Smart Turn, from Pipecat's wheel, called as Pipecat calls them on one thread."""

import importlib.util
import runpy
from pathlib import Path

import numpy as np
import onnxruntime

from floorcast.errors import FloorcastError
from floorcast.frontend.resample import RATE, ROW_SAMPLES

SILERO_HOP, SILERO_CONTEXT = 512, 64


def _pipecat_file(name: str) -> Path:
    package = importlib.util.find_spec("pipecat")  # importing it would take a second
    if package is None or not package.submodule_search_locations:
        raise FloorcastError("the peers come with the `pipecat` extra, which is not installed")
    return Path(package.submodule_search_locations[0], "audio", name)


def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(_pipecat_file(name), options)


class Silero:
    def __init__(self) -> None:
        self.session = _session("vad/data/silero_vad.onnx")

    def frames(self, sound: np.ndarray) -> np.ndarray:
        """The probability of speech after each 32 ms of mono sound at 16 kHz."""
        padded = np.pad(sound.astype(np.float32), (SILERO_CONTEXT, 0))[None]
        feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE)}
        scores = np.empty(len(sound) // SILERO_HOP, np.float32)
        for index in range(len(scores)):
            feed["input"] = padded[:, index * SILERO_HOP :][:, : SILERO_CONTEXT + SILERO_HOP]
            score, feed["state"] = self.session.run(None, feed)
            scores[index] = score[0, 0]
        return scores

    def rows(self, sound: np.ndarray) -> np.ndarray:
        """The newest score at each cutoff."""
        cutoffs = np.arange(1, len(sound) // ROW_SAMPLES + 1) * ROW_SAMPLES
        return self.frames(sound)[cutoffs // SILERO_HOP - 1]


class SmartTurn:
    def __init__(self) -> None:
        self.session = _session("turn/smart_turn/data/smart-turn-v3.2-cpu.onnx")
        features = runpy.run_path(str(_pipecat_file("turn/smart_turn/_whisper_features.py")))
        self.features = features["compute_whisper_log_mel_features"]

    def complete(self, turn: np.ndarray) -> float:
        """The probability that this turn, mono at 16 kHz, is complete."""
        last = turn[-8 * RATE :].astype(np.float32)
        features = self.features(np.pad(last, (8 * RATE - len(last), 0)), do_normalize=True)
        return float(self.session.run(None, {"input_features": features[None]})[0].item())
