"""What the tasks that train a small network on windows of its own examples have in common."""

from collections.abc import Iterator

import numpy as np

from floorcast.formats.files import read_json, write_json
from floorcast.metrics.results import Line, write_metrics
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.training.batches import Example, WindowBatches
from floorcast.training.task import BaseTask


class PerceiverTask(BaseTask):
    note = ""  # beside each of its figures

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
            Line(*job, split, "full", metric, "", value, rows, cls.note)
            for job in run.jobs
            for split in splits
            if (path := run.folder(job) / f"{split}.json").exists()
            for metric, (value, rows) in read_json(path).items()
        ]
        write_metrics(run.path / "metrics.csv", lines)
