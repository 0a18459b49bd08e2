"""A model folder: model.json, forecaster.onnx, and, if needed, listener.onnx and reader.onnx."""

from pathlib import Path
from typing import Any

from floorcast.formats.files import read_versioned
from floorcast.settings import Settings

FORMAT_VERSION = 1
INDEX, FORECASTER = "model.json", "forecaster.onnx"
LISTENER, READER = "listener.onnx", "reader.onnx"
BUNDLED = Path(__file__).parents[1] / "voice" / "bundled"


class Stage(Settings):
    kind: str  # a module of `floorcast.features`
    options: dict[str, Any]


class EndingWeights(Settings):
    """With sound, the log-odds that a turn passes are a weighted sum of these parts."""

    pair_timing: float = 1.0  # the forecaster's own, in pair mode: for `enter`
    pair_horizons: float = 1.0  # and for the ten horizons
    final: float = 0.0  # the listener's two logits that a turn sounds complete
    taught: float = 0.0
    offset: float = 0.0
    outside: float = 1.0  # a score given to `Stream.push_turn_score`


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    stages: dict[str, Stage] = {}  # by feature name
    history: dict[str, int] = {}  # inputs that are given as their last n rows
    optional: list[str] = []  # features whose invalid rows leave the base's forecast
    camera: tuple[int, int] | None = None  # its size, if training videos had a banner beside it
    ending: EndingWeights = EndingWeights()
    thresholds: dict[str, Any] = {}  # fitted on the calibration split
    source: dict[str, Any] = {}


def read_manifest(folder: Path) -> Manifest:
    return Manifest.parse(read_versioned(folder / INDEX, "model", FORMAT_VERSION), folder / INDEX)
