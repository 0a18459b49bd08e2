"""What the training loop needs from a task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from floorcast.errors import FloorcastError
from floorcast.settings import Settings
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store


class Training(Settings):
    epochs: NonNegativeInt = 4
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 0.05
    schedule: Literal["constant", "cosine"] = "constant"  # cosine warms up over 3% of the steps
    clip: NonNegativeFloat = 0  # of the gradient's norm; 0 for none
    keep: Literal["last", "best"] = "last"  # best is chosen on `select` after each epoch
    threads: NonNegativeInt = 1  # part of the recipe, as it changes rounding; 0 for every core
    muon: bool = False  # for large matrices, in place of AdamW
    bfloat16: bool = False  # mixed precision in training, where the device has it
    loaders: NonNegativeInt = 0  # processes that make batches


class TaskOptions(Settings):
    training: Training = Training()

    @property
    def features(self) -> set[str]:
        """The stored features that the task reads."""
        return set()


class Batches(Protocol):
    """One epoch. Each batch follows from the seed, the epoch and its index alone."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Mapping[str, np.ndarray]: ...


class BaseTask:
    """One condition and seed. Torch is seeded before it is made."""

    Options: ClassVar[type[TaskOptions]]
    untestable: ClassVar[str] = ""  # why its runs have no test figures, if they have none
    model: torch.nn.Module

    def __init__(self, options: Any, run: Run, store: Store, job: Job, device: torch.device):
        self.options, self.run, self.store, self.job = options, run, store, job
        self.device = device

    @classmethod
    def check(cls, conditions: Mapping[str, Any], recipe: Recipe, store: Store) -> None:
        """Refuse what cannot work, before the run folder is made."""

    @classmethod
    def share(cls, conditions: Mapping[str, Any], run: Run, device: torch.device) -> None:
        """Work that all jobs need, done once before them."""

    @classmethod
    def score(cls, run: Run, store: Store, splits: list[str]) -> None:
        """Score what every job's `predict` wrote for these splits, into the run's metrics.csv."""
        raise NotImplementedError

    def start(self) -> None:
        """Get ready to train: read the training data and set the first weights."""

    def batches(self, epoch: int) -> Batches:
        raise NotImplementedError

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        """What is trained, and at what share of the learning rate."""
        return [([p for p in self.model.parameters() if p.requires_grad], 1.0)]

    def weights(self) -> dict[str, torch.Tensor]:
        """What training resumes from."""
        return self.model.state_dict()

    def kept_weights(self) -> dict[str, torch.Tensor]:
        """What a finished checkpoint holds."""
        return self.weights()

    def set_weights(self, weights: dict[str, torch.Tensor]) -> None:
        self.model.load_state_dict(weights)

    def select_score(self) -> float:
        """Higher is better. Only needed to keep the best checkpoint."""
        raise FloorcastError('this task cannot choose a checkpoint; set training.keep = "last"')

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        """Write the present weights' outputs into the job's folder."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """Sample counts and the like, for the provenance."""
        return {}

    def export(self, folder: Path, half: bool) -> dict[str, Any]:
        """Write the model's files, and return its part of the manifest. See `write_graph`."""
        raise FloorcastError("a run of this task cannot be exported")
