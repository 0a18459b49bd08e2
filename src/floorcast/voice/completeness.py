"""How complete others' turn sounds, asked of the turn-end model once at each of their pauses."""

import collections
from dataclasses import dataclass, field

import numpy as np

from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.runtime.graph import Graph

FILE = "turn_end.onnx"
WINDOW_ROWS = 15
WINDOW = WINDOW_ROWS * ROW_SAMPLES
PAUSE_TICKS, SPEECH_TICKS = 2, 4  # less is no pause, and no speech
UNFINISHED = -1.5  # the logit while they speak


@dataclass
class Completeness:
    """One stream's."""

    logit: float = 0.0
    _speech_ticks: int = 0  # since the model was last asked
    _rows: collections.deque[np.ndarray] = field(
        default_factory=lambda: collections.deque([_SILENCE] * WINDOW_ROWS, WINDOW_ROWS)
    )

    def hear(self, graph: Graph, sound: np.ndarray, speaks: list[bool]) -> float:
        """Takes one row of others' sound, and whether they speak at each of its ticks."""
        self._rows.append(sound.astype(np.float16))
        self._speech_ticks = self._speech_ticks + sum(speaks) if any(speaks) or self._due else 0
        if self._due and any(speaks[-PAUSE_TICKS:]):
            self.logit = UNFINISHED
        elif self._due:
            window = np.concatenate(self._rows, dtype=np.float32)[None]
            self.logit, self._speech_ticks = graph.run({"sound": window})["complete"].item(), 0
        return self.logit

    @property
    def _due(self) -> bool:
        return self._speech_ticks >= SPEECH_TICKS


_SILENCE = np.zeros(ROW_SAMPLES, np.float16)
