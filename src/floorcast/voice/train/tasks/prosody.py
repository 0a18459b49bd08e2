"""Train the prosody network on a `monologues` feature, behind the detector given as `base`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from floorcast.errors import FloorcastError
from floorcast.metrics.dense import average_precision
from floorcast.models.losses import weighted_binary_cross_entropy
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.training.batches import Batching, Example
from floorcast.training.loop import to_tensors
from floorcast.training.task import TaskOptions
from floorcast.voice.train.export_sound import export_sound
from floorcast.voice.train.features._rendered import LEVELS_PER_BEL
from floorcast.voice.train.features.detected_activity import load_detector
from floorcast.voice.train.features.monologues import MONOLOGUE_ROWS, UNKNOWN
from floorcast.voice.train.networks.prosody import ProsodyNetwork, ProsodyOptions
from floorcast.voice.train.networks.voice_activity import detect_in_scenes
from floorcast.voice.train.tasks._sound import SoundTask, vary

DECISIVE_ROWS = 2  # of a pause; later ones only have to remember
SETTLING_ROWS = 5  # of a window, whose phrase may lie before it


class ProsodyTaskOptions(TaskOptions):
    monologues: str = "monologues"
    model: ProsodyOptions = ProsodyOptions()
    batches: Batching = Batching()

    @property
    def features(self) -> set[str]:
        return {self.monologues}


class Task(SoundTask):
    Options = ProsodyTaskOptions
    options: ProsodyTaskOptions
    model: ProsodyNetwork

    def __init__(
        self, options: ProsodyTaskOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        self.detector = load_detector(Run(run.recipe.base)).to(device)
        self.model = ProsodyNetwork(options.model).to(device)

    @classmethod
    def check(cls, conditions: Mapping[str, Any], recipe: Recipe, store: Store) -> None:
        if not recipe.base or Run(recipe.base).recipe.task != "voice-activity":
            raise FloorcastError(
                "the prosody network needs a run of voice-activity; name it with --base"
            )

    def examples(self, split: str) -> Iterator[Example]:
        name = self.options.monologues
        for recording in self.store.names(split):
            stored = self.store.arrays(name, recording, self.run.features[name])
            if not stored["valid"].any():
                continue
            arrays = {key: array[stored["valid"]] for key, array in stored.items()}
            mel = arrays["mel"]
            beside_silence = np.stack([mel, np.zeros_like(mel)], 1) / np.float32(LEVELS_PER_BEL)
            speech = detect_in_scenes(self.detector, beside_silence, MONOLOGUE_ROWS)[..., 0]
            weights = np.where(arrays["age"] < DECISIVE_ROWS, 1, 0.25)[:, None]
            weights = (weights * (arrays["ending"] != UNKNOWN)).astype(np.float16)
            targets = {"ending": arrays["ending"], "counted": weights}
            yield Example({"mel": mel, "speech": speech}, targets, np.zeros(len(mel), np.int8))

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        mel = vary(batch["mel"][:, None] / LEVELS_PER_BEL)[:, 0]
        logits = self.model(mel, batch["speech"])[0]
        scored = (logits, batch["target.ending"].clamp(min=0), batch["target.counted"])
        return weighted_binary_cross_entropy(*(part[:, SETTLING_ROWS:] for part in scored))

    @torch.no_grad()
    def figures(self, examples: list[Example]) -> dict[str, tuple[float, int]]:
        scores, truth = [], []
        for example in examples:
            for first in range(0, len(example.stretch), MONOLOGUE_ROWS):
                rows = np.arange(first, first + MONOLOGUE_ROWS)[None]
                inputs = to_tensors(example.take(example.inputs, rows, {}), self.device)
                targets = example.take(example.targets, rows, {})
                logits = self.model(inputs["mel"] / LEVELS_PER_BEL, inputs["speech"])[0]
                decisive = targets["counted"][..., 0] == 1
                scores.append(logits.cpu().numpy()[decisive, 0])
                truth.append(targets["ending"][decisive, 0] > 0.5)
        final = np.concatenate(truth)
        return {"ap_final": (100 * average_precision(final, np.concatenate(scores)), len(final))}

    def export(self, folder: Path, half: bool) -> dict[str, Any]:
        export_sound(self.detector, self.model, folder, half)
        return {}
