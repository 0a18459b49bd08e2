"""What a frozen base would say of recordings like its training ones, had it not memorised those.

Its inputs are split into what the speech around each row explains and the rest. The rest is then
drawn anew, as in a residual bootstrap. This serves training only: no score ever sees it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from floorcast.metrics.baselines import Persistence
from floorcast.models.inputs import Source, stored_features
from floorcast.models.losses import multiclass_cross_entropy
from floorcast.models.readout import remove_running_mean
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import HORIZONS
from floorcast.training.batches import Example
from floorcast.training.frozen_base import BLOCK_ROWS, FrozenOutputs

SPANS = (16, 64, 256)
PROBES, FITTED_VIEWS = 4, 16
MEMORISED = 1.1  # the loss on resampled inputs, over that on the inputs themselves
IMPLAUSIBLE = 0.8  # its loss over that of persistence; the best models of timing reach 0.9


class ResampledBase:
    def __init__(self, frozen: FrozenOutputs, sources: Sequence[Source]) -> None:
        self.frozen, self.sources = frozen, sources
        self.names = [name for name in frozen.options.inputs if stored_features([name])]
        self._weights: dict[str, torch.Tensor] = {}

    def memorised(self, examples: Sequence[Example]) -> bool:
        """Whether the base does much worse once all but the speech is drawn anew."""
        if not self.names:
            return False
        losses = np.zeros(2)
        for at in self._spread(PROBES):
            seen = self.frozen.read(self.sources[at])["base.logits"]
            drawn = next(self.frozen.compute(self.sources[at], self._inputs(at)))["logits"]
            losses += _losses(examples[at], seen, drawn)
        return bool(losses[1] > MEMORISED * losses[0])

    def beats_persistence(self, examples: Sequence[Example]) -> bool:
        """Whether the base foresees these views far better than true present activity can."""
        labels = [source.recording.labels(source.view) for source in self.sources]
        persistence, losses = Persistence.fit(labels), np.zeros(2)
        for at in self._spread(PROBES):
            seen = self.frozen.read(self.sources[at])["base.logits"]
            plain = persistence.forecast(labels[at].wearer, labels[at].others).probs
            losses += _losses(examples[at], seen, np.log(plain + 1e-6))
        return bool(losses[0] < IMPLAUSIBLE * losses[1])

    def read(self, at: int) -> Arrays:
        entries = self.sources[0].store.entries
        drawn_from = [(entries[one.recording.name].id, one.view) for one in self.sources]
        return self.frozen.read(self.sources[at], self._inputs(at), drawn_from)

    def _spread(self, count: int) -> list[int]:
        return np.unique(np.linspace(0, len(self.sources) - 1, count).astype(int)).tolist()

    def _fit(self) -> None:
        gram, crosses = torch.zeros(()), dict.fromkeys(self.names, torch.zeros(()))
        for source in (self.sources[at] for at in self._spread(FITTED_VIEWS)):
            speech = _speech_around(source)
            gram = gram + speech.T @ speech
            for start in range(0, len(speech), BLOCK_ROWS):
                rows = np.arange(start, min(start + BLOCK_ROWS, len(speech)))
                for name in self.names:
                    crosses[name] = crosses[name] + speech[rows].T @ _flat(source, name, rows)
        gram = gram.double() + torch.eye(len(gram))
        self._weights = {
            n: torch.linalg.solve(gram, c.double()).float() for n, c in crosses.items()
        }

    def _inputs(self, at: int) -> Iterator[Arrays]:
        """Two other moments are mixed, since the base would know either alone."""
        if not self._weights:
            self._fit()
        source, count = self.sources[at], len(self.sources)
        donors = [self.sources[(at + third * count // 3) % count] for third in (1, 2)]
        speech, *theirs = map(_speech_around, (source, *donors))
        for start in range(0, len(speech), BLOCK_ROWS):
            rows = np.arange(start, min(start + BLOCK_ROWS, len(speech)))
            block = {name: source[name][rows] for name in self.frozen.options.inputs}
            for name, weights in self._weights.items():
                drawn = speech[rows] @ weights
                for third, (donor, own) in enumerate(zip(donors, theirs, strict=True), 1):
                    other = (rows + third * len(own) // 3) % len(own)
                    drawn += (_flat(donor, name, other) - own[other] @ weights) * 0.5**0.5
                block[name] = drawn.numpy().reshape(block[name].shape)
            yield block


def _losses(example: Example, *logits: np.ndarray) -> list[float]:
    """On the first rows, as far as all reach."""
    rows = min(map(len, logits))
    classes, counted = (torch.tensor(example.targets[n][:rows]) for n in ("classes", "counted"))
    return [
        multiclass_cross_entropy(torch.tensor(own[:rows]), classes.long(), counted).item()
        for own in logits
    ]


def _flat(source: Source, name: str, rows: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.asarray(source[name][rows], np.float32)).reshape(len(rows), -1)


def _speech_around(source: Source) -> torch.Tensor:
    """[T, n]: a constant, who speaks from 2 s before to 2 s after, and slower means of the past."""
    labels = source.recording.labels(source.view)
    sides = torch.tensor(np.stack([labels.wearer, labels.others, labels.wearer & labels.others], 1))
    now = sides.float()
    padded = torch.nn.functional.pad(now, (0, 0, HORIZONS, HORIZONS))
    columns = [torch.ones(len(now), 1), padded.unfold(0, 2 * HORIZONS + 1, 1).flatten(1)]
    for span in SPANS:
        sums, parts = torch.zeros(1, now.shape[1] + 1), []
        for block in now[None].split(256, 1):
            changes, sums = remove_running_mean(block, torch.ones(block.shape[:2]), sums, span)
            parts.append((block - changes)[0])
        columns.append(torch.cat(parts))
    return torch.cat(columns, 1)
