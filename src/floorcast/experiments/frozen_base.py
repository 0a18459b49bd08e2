"""A base that starts from given weights: where they come from, and its outputs, computed once."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from floorcast.errors import FloorcastError
from floorcast.experiments.loop import to_tensors
from floorcast.formats.files import file_digest
from floorcast.models.checkpoints import load_checkpoint
from floorcast.models.inputs import Source, stored_features
from floorcast.models.miniroad import MiniRoad
from floorcast.settings import digest
from floorcast.store.arrays import Arrays
from floorcast.store.runs import Run
from floorcast.store.store import Feature

BASE_FILE = "base.pt"
BLOCK_ROWS = 1024


def base_weights(base: str) -> dict[str, torch.Tensor]:
    """From a bare state_dict, or from a run: its frozen base, or else its first job's."""
    if not Path(base).is_dir():
        return load_checkpoint(Path(base))
    run = Run(base)
    if (run.path / BASE_FILE).exists():
        return load_checkpoint(run.path / BASE_FILE)
    weights = load_checkpoint(run.checkpoint(run.jobs[0]))
    found = {k.removeprefix("base."): v for k, v in weights.items() if k.startswith("base.")}
    if not found:
        raise FloorcastError(f"the run {base} has no base")
    return found


class FrozenOutputs:
    """Each view's pass through the run's base from a zero state, kept in the store."""

    def __init__(self, run: Run, base: MiniRoad, device: torch.device) -> None:
        self.run, self.base, self.device = run, base, device

    @functools.cached_property
    def _identity(self) -> dict[str, object]:
        inputs = self.base.options.inputs
        features = {name: self.run.features[name].key for name in stored_features(inputs)}
        return {"weights": file_digest(self.run.path / BASE_FILE), "inputs": inputs, **features}

    def read(self, source: Source) -> Arrays:
        """`base.layer1`, `.state`, `.hidden` and `.logits`. Call it before the base is trained."""
        feature = Feature(kind="base", identity=self._identity | {"view": digest(source.view)})
        source.store.write_arrays("base", feature, source.recording.name, self._compute(source))
        arrays = source.store.arrays("base", source.recording.name, feature)
        return {f"base.{name}": array for name, array in arrays.items()}

    def _compute(self, source: Source) -> Iterator[Arrays]:
        self.base.eval()
        state = torch.zeros(1, self.base.options.hidden, device=self.device)
        for start in range(0, source.recording.rows, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = {name: np.array(source[name][None, rows]) for name in self.base.options.inputs}
            with torch.no_grad():
                outputs = self.base(to_tensors(block, self.device), state)
            state = outputs["base.state"][:, -1]
            yield {k.removeprefix("base."): v[0].cpu().numpy() for k, v in outputs.items()}
