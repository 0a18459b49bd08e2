"""Cut views into training windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from floorcast.settings import Settings
from floorcast.store.arrays import Arrays


class Batching(Settings):
    windows: PositiveInt = 256  # a step
    rows: PositiveInt = 1  # in a window, that count in the loss
    context: NonNegativeInt = 0  # rows before those, which only warm a recurrent state up
    stride: PositiveInt | None = None  # by default `rows`, so that an epoch counts each row once


@dataclass(frozen=True)
class Example:
    """One view's [T, ...] arrays."""

    inputs: Arrays
    targets: Arrays  # includes `counted`, [T, 10]: the pairs that are in the loss
    stretch: np.ndarray

    @property
    def counted_rows(self) -> np.ndarray:
        return np.flatnonzero(self.targets["counted"].reshape(len(self.stretch), -1).any(axis=1))

    def take(self, arrays: Arrays, rows: np.ndarray, history: Mapping[str, int]) -> Arrays:
        """`arrays` at `rows`, of any shape; zeros outside the recording."""
        inside = np.clip(rows, 0, len(self.stretch) - 1)
        taken = {}
        for name, array in arrays.items():
            at, absent = inside, rows != inside
            if name in history:
                past = rows[..., None] + np.arange(1 - history[name], 1)
                at = np.clip(past, 0, len(self.stretch) - 1)
                absent = (past != at) | (self.stretch[at] != self.stretch[inside][..., None])
            taken[name] = np.asarray(array[at])
            taken[name][absent] = 0
        return taken


def joined(examples: Sequence[Example]) -> Example:
    """One after another, for a model that never mixes rows. A batch is then one lookup."""

    def join(parts: list[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    stretch = np.concatenate([example.stretch for example in examples])
    return Example(join([e.inputs for e in examples]), join([e.targets for e in examples]), stretch)


class WindowBatches:
    """An epoch's batches, which depend on the seed and on what is counted, but not on the model."""

    def __init__(
        self,
        examples: Sequence[Example],
        batching: Batching,
        history: Mapping[str, int],
        rng: np.random.Generator,
    ) -> None:
        self.examples, self.batching, self.history = examples, batching, history
        stride = batching.stride or batching.rows
        windows = []
        for index, example in enumerate(examples):
            counted = example.counted_rows
            starts = np.arange(-rng.integers(stride), len(example.stretch), stride)
            first, past = np.searchsorted(counted, [starts, starts + batching.rows])
            starts = starts[past > first]
            windows.append(np.stack([np.full_like(starts, index), starts], axis=1))
        self.windows = rng.permutation(np.concatenate(windows))

    def __len__(self) -> int:
        return -(-len(self.windows) // self.batching.windows)

    def __getitem__(self, index: int) -> Arrays:
        """Inputs cover a window's context and rows; targets, named `target.*`, its rows alone."""
        size, context = self.batching.windows, self.batching.context
        chosen = self.windows[index * size : (index + 1) * size]
        parts = []
        for which in np.unique(chosen[:, 0]):
            example = self.examples[which]
            rows = chosen[chosen[:, 0] == which, 1:] + np.arange(-context, self.batching.rows)
            inputs = dict(example.inputs)
            if "base.state" in inputs:  # a fine-tuned base starts from the frozen one's state
                before = {"base.before": inputs.pop("base.state")}
                part = example.take(before, rows[:, 0] - 1, {})
                if chosen[:, 1].min() < context:
                    part["base.padding"] = (rows < 0).sum(axis=1)
            else:
                part = {}
            targets = example.take(example.targets, rows[:, context:], {})
            part |= {f"target.{name}": array for name, array in targets.items()}
            parts.append(part | example.take(inputs, rows, self.history))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
