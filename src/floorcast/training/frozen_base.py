"""A base that starts from given weights: where they come from, and its outputs, computed once."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.formats.files import file_digest
from floorcast.models.bases._base import BaseNetwork, BaseOptions, make_base
from floorcast.models.checkpoints import load_checkpoint
from floorcast.models.inputs import Source, stored_features
from floorcast.settings import digest
from floorcast.store.arrays import Arrays
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Feature
from floorcast.training.base_job import job_name, named_jobs
from floorcast.training.loop import to_tensors

BASE_FILE = "base.pt"
BLOCK_ROWS = 1024

Weights = dict[str, torch.Tensor]


def starting_weights(recipe: Recipe) -> Weights:
    """What a run of this recipe keeps as its `base.pt`."""
    bases = [name for name in recipe.conditions if recipe.base_settings(name) is not None]
    if all(recipe.start_from(name) for name in bases):
        return original_weights(Run(recipe.base))  # each job lays its own checkpoint over them
    return base_weights(recipe.base, recipe.base_job)


def base_weights(base: str, job: str = "") -> Weights:
    """From a bare state_dict, or as a run's named jobs left them, which must agree."""
    if not Path(base).is_dir():
        return load_checkpoint(Path(base))
    run = Run(base)
    jobs = named_jobs(run, job)
    given = load_checkpoint(run.path / BASE_FILE) if (run.path / BASE_FILE).exists() else {}
    weights = given | _trained_weights(run, jobs[0])
    for other in (given | _trained_weights(run, other) for other in jobs[1:]):
        if weights.keys() != other.keys() or not all(weights[k].equal(other[k]) for k in other):
            raise FloorcastError(
                f"the jobs of {base} have different base weights; name one with --base "
                f"{base}:JOB, where JOB is one of {', '.join(map(job_name, jobs))}"
            )
    return weights


def original_weights(run: Run) -> Weights:
    """Those that a run was given, or else its first job's."""
    if (run.path / BASE_FILE).exists():
        return load_checkpoint(run.path / BASE_FILE)
    return _trained_weights(run, named_jobs(run, "")[0])


def _trained_weights(run: Run, job: Job) -> Weights:
    """A checkpoint leaves out what was frozen."""
    weights = load_checkpoint(run.checkpoint(job))
    return {k.removeprefix("base."): v for k, v in weights.items() if k.startswith("base.")}


class FrozenOutputs:
    """Each view's pass through the run's base from a zero state, kept in the store."""

    def __init__(self, run: Run, options: BaseOptions, device: torch.device) -> None:
        self.run, self.options, self.device = run, options, device
        self._base: BaseNetwork | None = None

    def _load(self, source: Source) -> BaseNetwork:
        """Its own copy, as a task's may be fine-tuned."""
        with torch.random.fork_rng([]):
            base = make_base(
                self.options, {name: source[name].shape[1:] for name in self.options.inputs}
            )
        base.load_state_dict(load_checkpoint(self.run.path / BASE_FILE), assign=True)
        return base.to(self.device, torch.float32).eval()

    @functools.cached_property
    def _identity(self) -> dict[str, object]:
        inputs = self.options.inputs
        features = {name: self.run.features[name].key for name in stored_features(inputs)}
        own = self.options.model_dump(exclude=set(BaseOptions.model_fields))
        if code := registry.plugin_code("bases", self.options.kind):
            own["code"] = code
        return {
            "weights": file_digest(self.run.path / BASE_FILE),
            "inputs": inputs,
            **features,
            **own,
        }

    def read(
        self, source: Source, blocks: Iterable[Arrays] | None = None, drawn_from: object = None
    ) -> Arrays:
        """`base.layer1`, `.state`, `.hidden` and `.logits`.

        `blocks` replace the view's own inputs, and `drawn_from` then tells them from others.
        """
        # The recording's id covers its labels, from which a base's inputs may be made.
        view: list[object] = [source.store.entries[source.recording.name].id, source.view]
        view += [drawn_from] if blocks else []
        feature = Feature(kind="base", identity=self._identity | {"view": digest(view)})
        outputs = self.compute(source, blocks or self._blocks(source))
        source.store.write_arrays("base", feature, source.recording.name, outputs)
        arrays = source.store.arrays("base", source.recording.name, feature)
        return {f"base.{name}": array for name, array in arrays.items()}

    def _blocks(self, source: Source) -> Iterator[Arrays]:
        for start in range(0, source.recording.rows, BLOCK_ROWS):
            yield {name: source[name][start : start + BLOCK_ROWS] for name in self.options.inputs}

    def compute(self, source: Source, blocks: Iterable[Arrays]) -> Iterator[Arrays]:
        self._base = self._base or self._load(source)
        state = torch.zeros(1, self._base.state_width, device=self.device)
        for block in blocks:
            arrays = {name: np.array(array[None]) for name, array in block.items()}
            with torch.no_grad():
                outputs = self._base(to_tensors(arrays, self.device), state)
            state = outputs.pop("base.next")
            yield {k.removeprefix("base."): v[0].cpu().numpy() for k, v in outputs.items()}
