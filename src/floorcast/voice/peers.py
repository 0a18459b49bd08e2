"""Smart Turn from Pipecat's wheel, called as Pipecat calls it on one thread."""

import importlib.util
import runpy
from pathlib import Path

import numpy as np
import onnxruntime

from floorcast.errors import FloorcastError
from floorcast.frontend.resample import RATE


def _pipecat_file(name: str) -> Path:
    package = importlib.util.find_spec("pipecat")  # importing it would take a second
    if package is None or not package.submodule_search_locations:
        raise FloorcastError("Smart Turn and Silero come with the `pipecat` extra; install it")
    return Path(package.submodule_search_locations[0], "audio", name)


def pipecat_session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(_pipecat_file(name), options)


class SmartTurn:
    def __init__(self) -> None:
        self.session = pipecat_session("turn/smart_turn/data/smart-turn-v3.2-cpu.onnx")
        features = runpy.run_path(str(_pipecat_file("turn/smart_turn/_whisper_features.py")))
        self.features = features["compute_whisper_log_mel_features"]

    def complete(self, turn: np.ndarray) -> float:
        """The probability that this turn, mono at 16 kHz, is complete."""
        last = turn[-8 * RATE :].astype(np.float32)
        features = self.features(np.pad(last, (8 * RATE - len(last), 0)), do_normalize=True)
        return float(self.session.run(None, {"input_features": features[None]})[0].item())
