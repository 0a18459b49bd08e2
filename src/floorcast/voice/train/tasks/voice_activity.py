"""Train the voice activity detector on a `scenes` feature."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from floorcast.metrics.dense import average_precision
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.timeline.rows import CLASSES
from floorcast.training.batches import Batching, Example
from floorcast.training.task import TaskOptions
from floorcast.voice.train.export_sound import export_sound
from floorcast.voice.train.features._rendered import LEVELS_PER_BEL
from floorcast.voice.train.features.scenes import SCENE_ROWS
from floorcast.voice.train.networks.voice_activity import (
    DetectorOptions,
    VoiceActivityDetector,
    detect_in_scenes,
)
from floorcast.voice.train.tasks._sound import SoundTask, vary


class VoiceActivityOptions(TaskOptions):
    scenes: str = "scenes"
    model: DetectorOptions = DetectorOptions()
    batches: Batching = Batching()
    short_pause: float = 0.33  # the target within a short pause, which is not quite silence
    short_pause_ticks: int = 60

    @property
    def features(self) -> set[str]:
        return {self.scenes}


class Task(SoundTask):
    Options = VoiceActivityOptions
    options: VoiceActivityOptions
    model: VoiceActivityDetector

    def __init__(
        self, options: VoiceActivityOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        self.model = VoiceActivityDetector(options.model).to(device)

    def examples(self, split: str) -> Iterator[Example]:
        name = self.options.scenes
        for recording in self.store.names(split):
            arrays = self.store.arrays(name, recording, self.run.features[name])
            rows, passes = arrays["view"].shape
            for index in range(passes):
                inputs = {key: arrays[key][:, index] for key in ("mel", "apart")}
                targets = {
                    "speech": arrays["speech"][:, index],
                    "counted": np.ones((rows, 1), bool),
                }
                yield Example(inputs, targets, np.zeros(rows, np.int8))

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        mel = vary(batch["mel"].transpose(1, 2) / LEVELS_PER_BEL)
        alone = batch["apart"].amin(1) * (torch.rand(len(mel), device=mel.device) < 0.8)
        speech, _ = self.model(mel, alone=alone)
        active = batch["target.speech"].permute(0, 3, 1, 2).flatten(2)
        reach = self.options.short_pause_ticks // 2
        bridged = -_widen(-_widen(active, reach), reach)
        targets = active + self.options.short_pause * (bridged - active)
        return functional.binary_cross_entropy_with_logits(speech.flatten(2), targets)

    def figures(self, examples: list[Example]) -> dict[str, tuple[float, int]]:
        mels = (example.inputs["mel"] / np.float32(LEVELS_PER_BEL) for example in examples)
        scores = np.concatenate([detect_in_scenes(self.model, m, SCENE_ROWS)[:, -1] for m in mels])
        truth = np.concatenate([example.targets["speech"][:, -1] for example in examples])
        return {
            f"ap_{side}_now": (100 * average_precision(own, detected), len(own))
            for side, own, detected in zip(CLASSES[1:], truth.T, scores.T, strict=True)
        }

    def export(self, folder: Path, half: bool) -> dict[str, Any]:
        export_sound(self.model, None, folder, half)
        return {}


def _widen(active: torch.Tensor, reach: int) -> torch.Tensor:
    return functional.max_pool1d(active, 2 * reach + 1, 1, reach)
