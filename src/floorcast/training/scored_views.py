"""The views of one split and mode, on which all of a run's conditions are scored alike."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.masks import read_mask
from floorcast.metrics.reference import Pool, Reference
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.timeline.forecast import Forecast


class ScoredViews:
    """Causal-valid pairs are those where every condition had its inputs, within the user's mask."""

    def __init__(self, run: Run, views: Sequence[tuple[Recording, View]], mask: Path | None):
        self.run, self.views = run, views
        self.names = [(recording.name, view.name) for recording, view in views]
        labels = [recording.labels(view) for recording, view in views]
        self.pool = Pool(labels, [recording.name for recording, _ in views])
        usable = np.ones((len(self.pool.labels), 1), bool)
        for condition in run.conditions:
            usable[:, 0] &= self.forecast(Job(condition, run.seeds[0])).extras["valid"]
        if mask:
            usable = usable & np.concatenate([read_mask(mask, r.name, r.rows) for r, _ in views])
        self.full = Reference(self.pool, "full")
        self.causal_valid = Reference(self.pool, "causal_valid", usable)

    def forecast(self, job: Job, checkpoint: str = "kept") -> Forecast:
        joined = Forecast.join([self.run.forecast(job, *view, checkpoint) for view in self.views])
        if not np.isfinite(joined.probs).all():
            raise FloorcastError(f"{self.run.folder(job)} holds forecasts that are not finite")
        return joined

    def pairing(self, reference: Reference) -> str:
        """Equal for two runs only if they scored the same pairs of the same labels."""
        labels, found = self.pool.labels, hashlib.sha256()
        for array in (reference.pairs, reference.valid, labels.wearer, labels.others):
            found.update(np.packbits(array).tobytes())
        return found.hexdigest()[:16]


def views_by_mode(run: Run, store: Store, split: str) -> dict[str, list[tuple[Recording, View]]]:
    found: dict[str, list[tuple[Recording, View]]] = {}
    for recording, view in run.views(store, split):
        if recording.rows:
            found.setdefault(view.mode, []).append((recording, view))
    return dict(sorted(found.items()))
