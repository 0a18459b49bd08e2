"""How complete others' turn sounds, asked of the turn-end model early in each of their pauses."""

import collections
from dataclasses import dataclass, field

import numpy as np

from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.runtime.graph import Graph

FILE = "turn_end.onnx"
FOLDS = "turn_end_folds.npz"  # for each call that it trained on, the weights fitted without it
WINDOW_ROWS = 15
WINDOW = WINDOW_ROWS * ROW_SAMPLES
SPEECH_TICKS = 4  # less is no speech
FADING = 0.7  # activity below this at a cutoff may be the start of a pause
SETTLED_TICKS = 3  # with less silence than this, the model is asked again in the next row
UNFINISHED = -1.5  # the logit while they speak
_SILENCE = np.zeros(ROW_SAMPLES, np.float16)


@dataclass
class Completeness:
    """One stream's."""

    logit: float = 0.0
    _speech_ticks: int = 0  # since the model was last asked
    _early: bool = False
    _rows: collections.deque[np.ndarray] = field(
        default_factory=lambda: collections.deque([_SILENCE] * WINDOW_ROWS, WINDOW_ROWS)
    )

    def hear(self, graph: Graph, sound: np.ndarray, activity: list[float]) -> None:
        """Takes one row of others' sound, and the chance that they speak at each of its ticks."""
        self._rows.append(sound.astype(np.float16))
        speaks = [chance > 0.5 for chance in activity]
        self._speech_ticks = self._speech_ticks + sum(speaks) if any(speaks) or self._due else 0
        unsettled = any(speaks[-SETTLED_TICKS:])
        if self._due and activity[-1] > FADING:
            self.logit, self._early = UNFINISHED, False
        elif self._due or (self._early and not unsettled):
            window = np.concatenate(self._rows, dtype=np.float32)[None]
            self.logit = graph.run({"sound": window})["complete"].item()
            self._speech_ticks, self._early = 0, unsettled

    @property
    def _due(self) -> bool:
        return self._speech_ticks >= SPEECH_TICKS
