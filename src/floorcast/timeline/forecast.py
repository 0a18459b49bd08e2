"""A model's output for a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from floorcast.timeline.rows import HORIZONS


@dataclass(frozen=True)
class Forecast:
    time_s: np.ndarray  # [T], each row's cutoff
    now: np.ndarray  # [T, 2], the wearer and others speak at the cutoff; NaN where not perceived
    probs: np.ndarray  # [T, 10, 3], background, wearer and others at 0.2 to 2.0 s ahead
    enter: np.ndarray | None = None  # [T], an entry window open here ends with the wearer starting
    yield_: np.ndarray | None = None  # [T], a yield window open here ends with the wearer stopping
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # [T, ...] each, such as `valid`

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | np.ndarray) -> "Forecast":
        return Forecast.from_arrays({name: array[rows] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return own | self.extras

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Forecast":
        extras = dict(arrays)
        time_s, now, probs = (extras.pop(name) for name in ("time_s", "now", "probs"))
        return cls(
            time_s, now, probs, extras.pop("enter", None), extras.pop("yield_", None), extras
        )

    @classmethod
    def join(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """The rows of `parts`, in order."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else NO_ROWS
        filled = [part.arrays() for part in parts]
        return cls.from_arrays(
            {name: np.concatenate([part[name] for part in filled]) for name in filled[0]}
        )


NO_ROWS = Forecast(
    np.empty(0),
    *(np.empty((0, *shape), np.float32) for shape in [(2,), (HORIZONS, 3), (), ()]),  # type: ignore[arg-type]
)


class Peek(NamedTuple):
    """What a stream knows between two rows."""

    time_s: float
    enter: float | None  # as of now, if evidence has come since the last row
    others_power: list[float]  # the mean square of each whole tick since the last row
