"""What an evidence branch is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import torch

from floorcast.models.inputs import Source
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays

Shapes = Mapping[str, tuple[int, ...]]  # of one row, by input name
Tensors = dict[str, torch.Tensor]


class BranchOptions(Settings):
    @property
    def inputs(self) -> list[str]:
        """The names that the branch reads; see `floorcast.models.inputs`."""
        raise NotImplementedError

    @property
    def history(self) -> dict[str, int]:
        """Inputs to be given as their last n rows, [B, T, n, ...], oldest first.

        Rows from before the stretch are zeros.
        """
        return {}

    @property
    def deployable(self) -> bool:
        """False if `read` alters inputs for scoring, as a control does: a stream would not."""
        return True

    def read(self, source: Source) -> Arrays:
        """The [T, ...] arrays for one view. Anything that can be indexed by rows will do."""
        return {name: source[name] for name in self.inputs if not name.startswith("base.")}

    def figures(self, sources: Iterable[Source]) -> dict[str, float]:
        """What a report should say of these inputs, such as how much a control changed them."""
        return {}


class BaseBranch(torch.nn.Module):
    """Maps each row's inputs to `width` numbers. It has no state and never mixes rows.

    `forward` gets [B, T, ...] tensors, as float32 or, for integer arrays, int64.
    """

    Options: ClassVar[type[BranchOptions]]
    width: int

    def __init__(self, options: Any, shapes: Shapes) -> None:
        super().__init__()
        self.options = options

    def fit(self, training_inputs: Sequence[Arrays]) -> None:
        """Fill buffers, such as a vocabulary or a scale, from the training views."""
