"""The steps between reading a task's examples and training its residual on all of them."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import filelock
import numpy as np
import torch

from floorcast.formats.files import read_json, remove, write_json
from floorcast.models.branches.states import Branch
from floorcast.models.checkpoints import load_checkpoint, save_checkpoint
from floorcast.models.inputs import Source
from floorcast.settings import digest
from floorcast.store.arrays import Arrays
from floorcast.training.batches import Example, joined
from floorcast.training.frozen_base import Weights
from floorcast.training.loop import LAST, train
from floorcast.training.resampled_base import ResampledBase
from floorcast.training.residual import assign_folds, context_of, fit_branch, held_out_evidence
from floorcast.training.strength import HeldOut, choose_scale

READOUTS, CHOICE = "readouts", "strength.json"
HELD_OUT_ROWS = 16384


class ResidualTraining:
    """`task` is a `forecast` task whose model has a residual and its first weights."""

    def __init__(self, task: Any, sources: Sequence[Source]) -> None:
        self.task, self.options = task, task.options
        self.branches: dict[str, Branch] = task.model.residuals
        self.recordings = [source.recording.name for source in sources]
        self.folds = assign_folds({s.recording.name: s.recording.rows for s in sources})
        self.scale = 1.0
        self._trusts_seen = True  # resampling may have cost the base something that is real
        self.errors = np.zeros((0, 2))
        # The views with the base's outputs as they are and, if it memorised them, resampled.
        self.versions = [self._with_outputs(own) for own in self._base_outputs(sources)]
        for branch in () if self.options.start_from else self.branches.values():
            self._fit(branch)
        self.versions = [self._with_evidence(examples) for examples in self.versions]
        self.first = {name: tensor.clone() for name, tensor in task.weights().items()}

    @property
    def examples(self) -> list[Example]:
        """A base is never fine-tuned on resampled inputs."""
        return self.versions[0 if self._tunes_base else -1]

    @property
    def _tunes_base(self) -> bool:
        return bool(self.options.model.base and self.options.model.base.train != "none")

    def scaled(self, weights: Weights, scale: float) -> Weights:
        """A new residual's output is scaled, and a continued model's whole step."""
        moved = {
            name: torch.lerp(self.first[name], weights[name].to(self.first[name].device), scale)
            for name in weights
            if scale != 1 and (self.options.start_from or ".out." in name)
        }
        return weights | moved

    def choose(self) -> dict[str, Any]:
        """Set the scale, and say how it was chosen. Each fold resumes as a job does."""
        if self.options.frozen_base:
            folder = self.task.run.folder(self.task.job)
            if not (folder / CHOICE).exists():
                write_json(folder / CHOICE, choose_scale(self._trained_folds()))
            remove(folder / "folds")
            scale, losses = read_json(folder / CHOICE)
            self.scale = scale
        else:  # the rest of the model is new too, so only the read-out can be tried on its own
            scale = float(any(branch.finds_anything for branch in self.branches.values()))
            losses = [
                {"base_loss": before, "loss": after} for before, after in self.errors.tolist()
            ]
        folds = [
            {"recordings": [name for name, own in self.folds.items() if fold in own]} | loss
            for fold, loss in zip(self._fold_numbers(), losses, strict=False)
        ]
        penalty = float(f"{next(iter(self.branches.values())).readouts[0].penalty:g}")
        resampled = len(self.versions) > 1
        return {"folds": folds, "penalty": penalty, "scale": scale, "resampled": resampled}

    def _fold_numbers(self) -> list[int]:
        return np.unique(np.concatenate(list(self.folds.values()))).tolist()

    def _base_outputs(self, sources: Sequence[Source]) -> Iterator[list[Arrays]]:
        if not self.options.frozen_base:
            yield [{} for _ in sources]
            return
        yield [self.task.frozen.read(source) for source in sources]
        resampled = ResampledBase(self.task.frozen, sources)
        if self.options.cross_validation and resampled.memorised(self.task.examples):
            self._trusts_seen = not resampled.beats_persistence(self.task.examples)
            yield [resampled.read(at) for at in range(len(sources))]

    def _with_outputs(self, outputs: list[Arrays]) -> list[Example]:
        return [
            Example(one.inputs | own, one.targets | {"fold": self.folds[name]}, one.stretch)
            for one, own, name in zip(self.task.examples, outputs, self.recordings, strict=True)
        ]

    def _fit(self, branch: Branch) -> None:
        """Seeds and conditions that would fit the same read-out share it."""
        options, own = self.options, branch.options
        key = [
            own.model_dump(exclude={"hidden", "dropout"}),
            options.model_dump(include={"timeline", "cross_validation"}),
            options.model.base and options.model.base.model_dump(),
            own.given == "mismatched" and self.task.job.seed,
        ]
        path = self.task.run.path / READOUTS / f"{digest(key)}.pt"
        path.parent.mkdir(exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.stem}.lock")):
            if not path.exists():
                errors = fit_branch(
                    branch, self.versions[-1], self.recordings, options.cross_validation
                )
                save_checkpoint(
                    path, dict(branch.named_buffers()) | {"errors": torch.tensor(errors)}
                )
        fitted = load_checkpoint(path)
        self.errors = fitted.pop("errors").numpy()
        branch.load_state_dict(branch.state_dict() | fitted)

    def _with_evidence(self, examples: list[Example]) -> list[Example]:
        """The wide arrays that only the read-outs need are dropped, so that batches are quick."""
        model, base = self.options.model, self.options.model.base
        others = [own for name, own in model.branch_options.items() if name not in self.branches]
        needed = {"valid", *(name for own in others for name in own.inputs)}
        if self._tunes_base:
            needed |= {branch.options.phase_input for branch in self.branches.values()}
            needed |= {"base.layer1", "base.state"} if self.options.frozen_base else {*base.inputs}
            needed -= {"base.hidden", "base.logits"}
        else:
            needed.add("base.logits")
        shared: dict[tuple[str, str], np.ndarray] = {}
        narrowed = []
        for recording, example in zip(self.recordings, examples, strict=True):
            inputs = {name: array for name, array in example.inputs.items() if name in needed}
            for name, branch in self.branches.items():
                if (name, recording) not in shared or branch.options.given == "base":
                    shared[name, recording] = held_out_evidence(branch, example)
                inputs[f"evidence.{name}"] = shared[name, recording]
                if not self._tunes_base:
                    inputs[f"context.{name}"] = context_of(branch, example)
            narrowed.append(dataclasses.replace(example, inputs=inputs))
        batching = self.options.batches
        self._row_by_row = not (others or self._tunes_base or batching.rows > 1 or batching.stride)
        return [joined(narrowed)] if self._row_by_row else narrowed

    def _trained_folds(self) -> Iterator[HeldOut]:
        task = self.task
        inert = not (task.model.head or self._tunes_base)
        inert &= not any(branch.finds_anything for branch in self.branches.values())
        for fold in self._fold_numbers():
            folder, last = task.run.folder(task.job) / "folds" / str(fold), self.first
            task.examples = [_without(example, fold) for example in self.examples]
            if not inert and any(len(example.counted_rows) for example in task.examples):
                if not (folder / LAST).exists():
                    task.set_weights(self.first)
                    train(task, folder)
                last = load_checkpoint(folder / LAST)
            yield partial(self._held_out_losses, fold, last)
        task.examples = self.examples
        task.set_weights(self.first)

    def _held_out_losses(self, fold: int, last: Weights, scale: float) -> list[np.ndarray]:
        self.task.set_weights(self.scaled(last, scale))
        self.task.model.eval()
        return [
            np.concatenate([self._losses(example, fold) for example in examples])
            for examples in self.versions[0 if self._trusts_seen else -1 :]
        ]

    def _losses(self, example: Example, fold: int) -> np.ndarray:
        rows, parts = np.flatnonzero(example.targets["fold"] == fold), [np.zeros((0, 2), "f4")]
        size = HELD_OUT_ROWS if self._row_by_row else None
        for block, outputs in self.task.blocks(example, [example.inputs], rows, size):
            classes = torch.tensor(example.targets["classes"][block]).long()[..., None]
            losses = -outputs.logits[0].cpu().log_softmax(-1).gather(-1, classes)[..., 0].numpy()
            counted = example.targets["counted"][block]
            parts.append(np.stack([(losses * counted).sum(1), counted.sum(1, dtype="f4")], 1))
        return np.concatenate(parts)


def _without(example: Example, fold: int) -> Example:
    kept = (example.targets["fold"] != fold)[:, None]
    weights = {"counted", "event_weights"} & set(example.targets)
    masked = {name: example.targets[name] * kept for name in weights}
    return dataclasses.replace(example, targets=example.targets | masked)
