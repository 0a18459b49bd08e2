"""A paper in small: a branch of your own, two sets of states, folds, imported forecasts, figures.

The corpus is rendered and the states are made up, so the numbers mean nothing.

pip install '.[train,paper]'
python examples/own_branch.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch

from floorcast import extend, research
from floorcast.corpora.render import Options

SHAPE = (4, 16)  # layers and width


class ChangeOptions(extend.BranchOptions):
    feature: str

    @property
    def inputs(self) -> list[str]:
        return [f"{self.feature}.states"]

    @property
    def history(self) -> dict[str, int]:
        return {self.inputs[0]: 2}


@extend.branch("change")
class Change(extend.BaseBranch):
    """The states, and how they have changed since the row before."""

    Options, width = ChangeOptions, 16

    def __init__(self, options: ChangeOptions, shapes: dict) -> None:
        super().__init__(options, shapes)
        self.project = torch.nn.Linear(2 * shapes[options.inputs[0]][-1], self.width)

    def forward(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        before, now = inputs[self.options.inputs[0]].mean(dim=3).unbind(2)
        return self.project(torch.cat([now, now - before], -1))


def make_up(store: research.Store, folder: Path) -> None:
    """Stand-ins for two models' states, of which one knows a little, and an earlier system."""
    rng = np.random.default_rng(0)
    for name in store.names("train") + store.names("select"):
        recording = store.recording(name)
        labels, rows = recording.labels(recording.views[0]), np.arange(recording.rows)
        for kind, strength in {"informed": 1, "blank": 0}.items():
            states = rng.normal(size=(recording.rows, *SHAPE))
            states[:, :, 0] += strength * (labels.future()[0][:, 4, None] == 1)
            (folder / kind).mkdir(parents=True, exist_ok=True)
            np.savez(folder / kind / name, rows=rows, states=states, phase=rows % 10 + 1)
        persistence = 0.1 + 0.7 * np.eye(3)[labels.classes]
        (folder / "earlier").mkdir(exist_ok=True)
        np.savez(folder / "earlier" / name, probs=persistence[:, None].repeat(10, axis=1))


def main(work: Path) -> None:
    extend.check_causal(Change, {"feature": "any"}, shapes={"any.states": SHAPE})
    corpus = research.render(work / "corpus", Options(seconds=40, height=144, sample_rate=16_000))
    store = research.prepare("egospeak", corpus, work / "store")
    make_up(store, work)
    conditions = {}
    for name in ("informed", "blank"):
        research.extract(store.path, "omni-import", {"source": work / name}, name=name)
        conditions[name] = {"model": {"branches": {"change": {"feature": name}}}}
    changes = {"conditions": conditions, "seeds": [0, 1], "training": {"epochs": 10}}
    changes["batches"] = {"windows": 4, "rows": 32}
    changes["model"] = {"branches": {"timing": False, "words": False}}
    run = research.run("timing", store.path, work / "run", changes, research.Workers(2), folds=3)
    earlier = research.import_forecasts(
        {"earlier": work / "earlier"}, store.path, work / "imported", splits=["out_of_fold"]
    )
    print(research.compare((run, "informed"), earlier))
    labels = {"earlier": "Persistence", "informed": "Ours", "blank": "Ours, blank states"}
    print(research.write_paper(work / "paper", [earlier, run], labels=labels))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
