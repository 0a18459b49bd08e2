"""The one training loop. Killed at any point, it resumes to the same weights."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from floorcast.errors import FloorcastError
from floorcast.models.checkpoints import load_checkpoint, save_checkpoint
from floorcast.models.devices import autocasts_to_bfloat16
from floorcast.training.optimisers import Optimisers
from floorcast.training.task import BaseTask, Training

SAVE_EVERY_S = 30
WARM_UP = 0.03
RESUME, LAST, BEST = "resume.pt", "checkpoint_last.pt", "checkpoint_best.pt"


def to_tensors(arrays: Mapping[str, Any], device: torch.device) -> dict[str, torch.Tensor]:
    """Integers become int64 and all else float32, after the move, which is then cheaper."""
    tensors = {name: torch.as_tensor(array).to(device) for name, array in arrays.items()}
    return {
        name: tensor.float()
        if tensor.is_floating_point() or tensor.dtype == torch.bool
        else tensor.long()
        for name, tensor in tensors.items()
    }


def train(task: BaseTask, folder: Path | None = None) -> dict[str, Any]:
    """Write the checkpoints, by default the job's. Returns the steps and each epoch's figures."""
    folder, training = folder or task.run.folder(task.job), task.options.training
    optimiser = Optimisers(task)
    at: dict[str, Any] = {"batch": 0, "loss": 0.0, "steps": 0, "seconds": 0.0, "epochs": []}
    if optimiser.parameters and training.epochs:
        if (folder / RESUME).exists():
            saved = load_checkpoint(folder / RESUME)
            task.set_weights(saved["weights"])
            optimiser.restore(saved["optimiser"])
            at = saved["at"]
        saver = _Saver(task, optimiser, at, folder)
        while len(at["epochs"]) < training.epochs:
            _train_epoch(task, optimiser, at, saver)
            _finish_epoch(task, at, folder)
            saver.save(when_due=training.keep == "last")
        saver.count_time()
    save_checkpoint(folder / LAST, task.kept_weights())
    kept = BEST if training.keep == "best" and at["epochs"] else LAST
    summary = {"checkpoint": kept, "precision": "bfloat16" if _in_bfloat16(task) else "float32"}
    return summary | {key: at[key] for key in ("steps", "seconds", "epochs")}


def _in_bfloat16(task: BaseTask) -> bool:
    return task.options.training.bfloat16 and autocasts_to_bfloat16(task.model, task.device)


class _Saver:
    def __init__(self, task: BaseTask, optimiser: Optimisers, at: dict[str, Any], folder: Path):
        self.task, self.optimiser, self.at, self.folder = task, optimiser, at, folder
        self.saved_at = time.monotonic()

    def count_time(self) -> None:
        self.at["seconds"] += time.monotonic() - self.saved_at
        self.saved_at = time.monotonic()

    def save(self, when_due: bool) -> None:
        if when_due and time.monotonic() - self.saved_at < SAVE_EVERY_S:
            return
        self.count_time()
        state = {"weights": self.task.weights(), "optimiser": self.optimiser.state()}
        save_checkpoint(self.folder / RESUME, state | {"at": self.at})


def _train_epoch(task: BaseTask, optimiser: Optimisers, at: dict[str, Any], saver: _Saver) -> None:
    training, epoch = task.options.training, len(at["epochs"])
    batches = task.batches(epoch)
    if not len(batches):
        raise FloorcastError("there is nothing to train on: no training row is valid")
    loader: Any = torch.utils.data.DataLoader(
        batches,  # type: ignore[arg-type]
        batch_size=None,
        sampler=range(at["batch"], len(batches)),
        num_workers=training.loaders,
    )
    label = f"{task.job.condition}, seed {task.job.seed}, epoch {epoch + 1}/{training.epochs}"
    reduced = _in_bfloat16(task)
    task.model.train()
    for batch in tqdm(loader, label, len(batches), False, initial=at["batch"], disable=None):
        _seed_step(task, at["steps"])
        with torch.autocast(task.device.type, torch.bfloat16, reduced):
            loss = task.loss(to_tensors(batch, task.device))
        loss.backward()
        if training.clip:
            torch.nn.utils.clip_grad_norm_(optimiser.parameters, training.clip)
        progress = (epoch + (at["batch"] + 0.5) / len(batches)) / training.epochs
        optimiser.step(_learning_rate(training, progress))
        at["loss"] += loss.item()
        if not math.isfinite(at["loss"]):
            raise FloorcastError(f"{label}: the loss is not finite; lower training.learning_rate")
        at["batch"] += 1
        at["steps"] += 1
        saver.save(when_due=True)


def _seed_step(task: BaseTask, step: int) -> None:
    """Dropout then depends on the step alone, so there is no random state to save."""
    seed = int(np.random.SeedSequence([task.job.seed, step]).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if task.device.type != "cpu":
        torch.manual_seed(seed)


def _finish_epoch(task: BaseTask, at: dict[str, Any], folder: Path) -> None:
    figures = {"loss": at["loss"] / at["batch"]}
    if task.options.training.keep == "best":
        task.model.eval()
        figures["select"] = task.select_score()
        if all(figures["select"] > epoch["select"] for epoch in at["epochs"]):
            save_checkpoint(folder / BEST, task.kept_weights())
    at["epochs"].append(figures)
    at["batch"], at["loss"] = 0, 0.0


def _learning_rate(training: Training, progress: float) -> float:
    if training.schedule == "constant":
        return training.learning_rate
    return training.learning_rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
