"""A forecaster as an ONNX graph, with the extractors that feed it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from floorcast import registry
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.media import probe
from floorcast.models.branches._base import Tensors
from floorcast.models.inputs import stored_features
from floorcast.runtime.manifest import FORECASTER
from floorcast.settings import digest
from floorcast.store.store import Feature, Store
from floorcast.training.batches import Example
from floorcast.training.extract import feature_identity
from floorcast.training.loop import to_tensors
from floorcast.training.onnx_graph import split_state, write_graph


def export_forecaster(task: Any, folder: Path, half: bool) -> dict[str, Any]:
    """`task` is a trained `forecast` task."""
    options, model = task.options.model, task.model
    recording, view = next(task.run.views(task.store, "train"))
    inputs = task.read(task.batch_of(task.source(recording, view, training=False))[0], False)
    read = stored_features(name for name in inputs if name != "valid")
    for name in sorted(task.options.features):
        if task.run.features[name].oracle:
            raise FloorcastError(f"{name} is an oracle feature, so this model cannot be exported")
    for name, branch in options.branch_options.items():
        if not branch.deployable:
            raise FloorcastError(f"the branch {name} is a control here, and cannot be exported")
    features = {
        name: _live_feature(name, task.run.features[name], task.store, folder)
        for name in sorted(read)
    }

    def step(tensors: Tensors) -> Tensors:
        logits, events, after = model(*split_state(tensors))
        outputs = {"probs": logits.softmax(-1)} | ({} if events is None else {"events": events})
        return outputs | {f"next.{name}": value for name, value in after.items()}

    example = Example(inputs, {}, recording.labels(view).stretch)
    examples = []
    for batch, count in [(3, 4), (1, 1), (2, 30)]:
        rows = (
            recording.rows // 2 + np.arange(batch * count).reshape(batch, count)
        ) % recording.rows
        tensors = to_tensors(example.take(inputs, rows, options.history), torch.device("cpu"))
        state = {f"state.{k}": torch.zeros(batch, n) for k, n in model.state_widths.items()}
        examples.append(tensors | state)
    write_graph(folder / FORECASTER, model, step, examples, half)
    return {
        "features": features,
        "camera": _camera(recording) if features else None,
        "history": options.history,
        "optional": sorted(stored_features(options.branch_inputs) & read),
    }


def _camera(recording: Recording) -> tuple[int, int] | None:
    for clip in recording.clips:
        if clip.banner and clip.video:
            video = probe(Path(clip.video))
            return video.width - clip.banner, video.height
    return None


def _live_feature(name: str, feature: Feature, store: Store, folder: Path) -> dict[str, Any]:
    if feature.origin == "imported":
        raise FloorcastError(f"{name} was imported, so floorcast cannot compute it for new media")
    extractor = registry.find("features", feature.kind).Extractor
    if extractor.step is BaseExtractor.step:
        raise FloorcastError(f"{name} needs more than media, so this model cannot be exported")
    built = extractor(extractor.Options.parse(feature.options | feature.given, name), "cpu")
    if digest(feature_identity(feature.kind, built, store)) != digest(feature.identity):
        raise FloorcastError(
            f"the code or weights behind {name} have changed since it was extracted"
        )
    return {"kind": feature.kind, "options": built.export(folder)}
