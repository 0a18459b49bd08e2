"""What the tasks that train on rendered sound have in common."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from floorcast.experiments.batches import Example, WindowBatches
from floorcast.experiments.tasks._base import BaseTask
from floorcast.formats.files import read_json, write_json
from floorcast.frontend.logmel import BANDS
from floorcast.metrics.results import Line, write_metrics
from floorcast.store.runs import Run
from floorcast.store.store import Store


class SoundTask(BaseTask):
    def examples(self, split: str) -> Iterator[Example]:
        raise NotImplementedError

    def figures(self, examples: list[Example]) -> dict[str, tuple[float, int]]:
        """Each metric's value, and the rows behind it."""
        raise NotImplementedError

    def start(self) -> None:
        self._training = list(self.examples("train"))

    def batches(self, epoch: int) -> WindowBatches:
        rng = np.random.default_rng([self.job.seed, epoch])
        return WindowBatches(self._training, self.options.batches, {}, rng)

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        for split in set(splits) - {"calibration"}:
            if examples := list(self.examples(split)):
                write_json(self.run.folder(self.job) / f"{split}.json", self.figures(examples))

    @classmethod
    def score(cls, run: Run, store: Store, splits: list[str]) -> None:
        lines = [
            Line(*job, split, "full", metric, "", value, rows, "synthetic")
            for job in run.jobs
            for split in splits
            if (path := run.folder(job) / f"{split}.json").exists()
            for metric, (value, rows) in read_json(path).items()
        ]
        write_metrics(run.path / "metrics.csv", lines)


def vary(mel: torch.Tensor) -> torch.Tensor:
    """[B, channels, rows, 10, 64] at another level, microphone and pitch: new in each epoch."""
    batch, channels, device = *mel.shape[:2], mel.device
    bands = torch.arange(BANDS, device=device)
    source = (bands * (1 + 0.04 * torch.randn(batch, 1, device=device))).clamp(0, BANDS - 1)
    warp = (1 - (bands[:, None] - source[:, None]).abs()).clamp(min=0)
    knots = 0.25 * torch.randn(batch, channels, 6, device=device)
    bels = functional.interpolate(knots, BANDS, mode="linear", align_corners=True)
    bels = bels + 0.4 * torch.randn(batch, 1, 1, device=device)
    power = (10**mel - 1) @ warp[:, None, None]
    return (1 + power * 10 ** bels[:, :, None, None]).log10()
