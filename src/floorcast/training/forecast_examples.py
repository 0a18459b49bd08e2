"""What a forecaster trains on: its views as they are, or varied anew for each epoch."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.corpora.retiming import Retiming
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import Labels
from floorcast.training.batches import Example
from floorcast.training.targets import dense_targets, event_targets
from floorcast.voice.seats import SEATS
from floorcast.voice.train.tables import seated, table

if TYPE_CHECKING:
    from floorcast.training.tasks.forecast import Task


class TrainingViews:
    def __init__(self, task: "Task") -> None:
        self.task, self.options, self.head = task, task.options, task.options.model.head
        self.varies = bool(self.options.retime or self.head.seat_notes)

    def plain(self) -> list[Example]:
        return [self._example(self.task.source(*view, training=True)) for view in self._views()]

    def varied(self, rng: np.random.Generator) -> Iterator[Example]:
        """With seats, each example is a table of one recording's views."""
        if not self.head.seat_notes:
            yield from (self._example(self._retimed(*view, rng)) for view in self._views())
            return
        for _, own in itertools.groupby(self._views(), key=lambda view: view[0].name):
            recordings, views = zip(*own, strict=True)
            first, *rest = (views[index] for index in rng.permutation(len(views))[:SEATS])
            source = self._retimed(recordings[0], first, rng)
            members = seated(source) if rng.random() >= self.options.unseated else [source]
            if len(members) == 1:
                members += [dataclasses.replace(source, view=view) for view in rest]
            yield table([self._example(member) for member in members])

    def _views(self) -> list[tuple[Recording, View]]:
        run, store = self.task.run, self.task.store
        views = [view for split in run.recipe.train_on for view in run.views(store, split)]
        if not self.head.mirrored:
            return views
        # A group view brings its pair view along.
        in_groups = {recording.name for recording, view in views if view.mode == "group"}
        return [(r, view) for r, view in views if view.mode == "group" or r.name not in in_groups]

    def _retimed(self, recording: Recording, view: View, rng: np.random.Generator) -> Source:
        source = self.task.source(recording, view, training=True)
        if self.options.retime:
            source.retiming = Retiming.draw(self.options.retime, recording, rng)
            source.recording = source.retiming.recording(recording)
        return source

    def _example(self, source: Source) -> Example:
        labels = source.recording.labels(source.view)
        valid = source.valid(self.task.run.features)  # so every condition trains on the same rows
        targets = self._targets(labels, valid)
        if self.head.mirrored:
            exchanged = self._targets(labels.exchanged(), valid)
            targets |= {f"mirror.{name}": array for name, array in exchanged.items()}
        return Example(self.task.read(source, self.options.frozen_base), targets, labels.stretch)

    def _targets(self, labels: Labels, valid: np.ndarray) -> Arrays:
        targets = dense_targets(labels, valid, self.options.timeline)
        if self.head.events:
            # The rule learns only a calibration, which must suit the windows.
            outside = 0.0 if self.head.events_by_rule else self.options.outside_weight
            targets |= event_targets(labels, valid, outside)
        return targets
