"""A model folder: model.json, forecaster.onnx, and the files of its other stages."""

from pathlib import Path
from typing import Any

from floorcast.formats.files import read_versioned
from floorcast.formats.migrations import migrate_model
from floorcast.settings import Settings

FORMAT_VERSION = 2
INDEX, FORECASTER = "model.json", "forecaster.onnx"
BUNDLED = Path(__file__).parents[1] / "voice" / "bundled"


class LiveFeature(Settings):
    kind: str  # a module of `floorcast.features`
    options: dict[str, Any]


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    stages: dict[str, dict[str, Any]] = {}  # each one's options
    features: dict[str, LiveFeature] = {}
    history: dict[str, int] = {}  # inputs that are given as their last n rows
    optional: list[str] = []  # features whose invalid rows leave the base's forecast
    camera: tuple[int, int] | None = None  # its size, if training videos had a banner beside it
    thresholds: dict[str, Any] = {}  # fitted on the calibration split
    policy: dict[str, Any] = {}  # settings that were tuned for it
    source: dict[str, Any] = {}
    renamed: dict[str, str] = {}  # files and tensors that this folder holds under another name


def read_manifest(folder: Path) -> Manifest:
    index = read_versioned(folder / INDEX, "model", FORMAT_VERSION)
    return Manifest.parse(migrate_model(index, folder), folder / INDEX)
