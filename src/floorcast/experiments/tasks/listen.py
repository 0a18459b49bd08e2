"""Train the listener on a `scenes` feature."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from floorcast.experiments.batches import Batching, Example, WindowBatches
from floorcast.experiments.export_listener import export_listener
from floorcast.experiments.tasks._base import BaseTask, TaskOptions
from floorcast.features.scenes import LEVELS_PER_BEL, SCENE_ROWS, UNKNOWN
from floorcast.formats.files import read_json, write_json
from floorcast.frontend.logmel import BANDS
from floorcast.metrics.dense import average_precision
from floorcast.metrics.results import Line, write_metrics
from floorcast.models.checkpoints import load_checkpoint, load_strictly
from floorcast.models.listener import Listener, ListenerOptions, listen_to_scenes
from floorcast.models.losses import weighted_binary_cross_entropy
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.timeline.rows import CLASSES


class ListenOptions(TaskOptions):
    scenes: str = "scenes"
    model: ListenerOptions = ListenerOptions()
    batches: Batching = Batching()
    short_pause: float = 0.15  # the target within a short pause, which is not quite silence
    short_pause_ticks: int = 40
    ending_weight: float = 0.15

    @property
    def features(self) -> set[str]:
        return {self.scenes}


class Task(BaseTask):
    Options = ListenOptions
    options: ListenOptions
    model: Listener

    def __init__(
        self, options: ListenOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        self.model = Listener(options.model).to(device)

    def _passes(self, split: str) -> Iterator[Example]:
        name = self.options.scenes
        for recording in self.store.names(split):
            arrays = self.store.arrays(name, recording, self.run.features[name])
            rows, passes = arrays["view"].shape
            for index in range(passes):
                inputs = {key: arrays[key][:, index] for key in ("mel", "apart")}
                targets = {key: arrays[key][:, index] for key in ("speech", "ending")}
                targets["counted"] = np.ones((rows, 1), bool)
                yield Example(inputs, targets, np.zeros(rows, np.int8))

    def start(self) -> None:
        self.examples = list(self._passes("train"))
        if self.run.recipe["base"]:
            earlier = Run(self.run.recipe["base"])
            checkpoint = earlier.checkpoint(earlier.jobs[0])
            load_strictly(self.model, load_checkpoint(checkpoint), checkpoint)

    def batches(self, epoch: int) -> WindowBatches:
        rng = np.random.default_rng([self.job.seed, epoch])
        return WindowBatches(self.examples, self.options.batches, {}, rng)

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        mel = _vary(batch["mel"].transpose(1, 2) / LEVELS_PER_BEL)
        alone = batch["apart"].amin(1) * (torch.rand(len(mel), device=mel.device) < 0.8)
        speech, ending, _ = self.model(mel, alone=alone)
        active = batch["target.speech"].permute(0, 3, 1, 2).flatten(2)
        reach = self.options.short_pause_ticks // 2
        bridged = -_widen(-_widen(active, reach), reach)
        targets = active + self.options.short_pause * (bridged - active)
        loss = functional.binary_cross_entropy_with_logits(speech.flatten(2), targets)
        labels = batch["target.ending"].transpose(1, 2)
        known = (labels != UNKNOWN) * batch["target.counted"][:, None]
        known[:, :, :5] = 0  # the phrase itself may lie before the window
        ending_loss = weighted_binary_cross_entropy(ending, labels.clamp(min=0), known)
        return loss + self.options.ending_weight * ending_loss

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        for split in set(splits) - {"calibration"}:
            scores, truth = [], []
            for example in self._passes(split):
                mel = example.inputs["mel"] / np.float32(LEVELS_PER_BEL)
                scores.append(listen_to_scenes(self.model, mel, SCENE_ROWS)[:, -1])
                truth.append(example.targets["speech"][:, -1])
            if scores:
                sides = zip(
                    CLASSES[1:], np.concatenate(truth).T, np.concatenate(scores).T, strict=True
                )
                figures = {side: (100 * average_precision(y, p), len(y)) for side, y, p in sides}
                write_json(self.run.folder(self.job) / f"{split}.json", figures)

    @classmethod
    def score(cls, run: Run, store: Store, splits: list[str]) -> None:
        lines = [
            Line(*job, split, "full", f"ap_{side}_now", "", value, rows, "synthetic")
            for job in run.jobs
            for split in splits
            if (path := run.folder(job) / f"{split}.json").exists()
            for side, (value, rows) in read_json(path).items()
        ]
        write_metrics(run.path / "metrics.csv", lines)

    def export(self, folder: Path) -> dict[str, Any]:
        export_listener(self.model, folder)
        return {}


def _widen(active: torch.Tensor, reach: int) -> torch.Tensor:
    return functional.max_pool1d(active, 2 * reach + 1, 1, reach)


def _vary(mel: torch.Tensor) -> torch.Tensor:
    """Another level, microphone and voice pitch, so that a scene is new in each epoch."""
    batch, device = len(mel), mel.device
    bands = torch.arange(BANDS, device=device)
    source = (bands * (1 + 0.04 * torch.randn(batch, 1, device=device))).clamp(0, BANDS - 1)
    warp = (1 - (bands[:, None] - source[:, None]).abs()).clamp(min=0)
    knots = 0.25 * torch.randn(batch, 2, 6, device=device)
    bels = functional.interpolate(knots, BANDS, mode="linear", align_corners=True)
    bels = bels + 0.4 * torch.randn(batch, 1, 1, device=device)
    power = (10**mel - 1) @ warp[:, None, None]
    return (1 + power * 10 ** bels[:, :, None, None]).log10()
