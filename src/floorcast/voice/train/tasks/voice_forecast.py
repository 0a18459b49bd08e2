"""Train the bundled forecaster: on varied timing, in both modes at once, with speaker slots."""

import dataclasses
import functools
import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, file_digest
from floorcast.models.checkpoints import load_checkpoint, load_strictly
from floorcast.models.inputs import STAGES, Source, stored_features, transcript_of
from floorcast.runtime.manifest import BUNDLED, Manifest, read_manifest
from floorcast.runtime.stages._base import ModelFolder
from floorcast.store.arrays import Arrays
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.timeline.rows import Labels
from floorcast.training.batches import Example, WindowBatches
from floorcast.training.targets import event_targets
from floorcast.training.tasks import forecast
from floorcast.voice.stages import speaker_slots, word_encoder
from floorcast.voice.stages.speaker_slots import SLOTS
from floorcast.voice.train.networks.forecaster import VoiceForecaster, VoiceForecasterOptions
from floorcast.voice.train.recognition import RecognitionOptions, recognised
from floorcast.voice.train.retiming import Retiming, RetimingOptions
from floorcast.voice.train.shards import ShardedBatches

FITTED_VIEWS = 200
WEIGHTS = "forecaster.pt"


class VoiceForecastOptions(forecast.ForecastOptions):
    model: VoiceForecasterOptions
    retime: RetimingOptions | None = None  # anew for each view in each epoch
    recognition: RecognitionOptions = RecognitionOptions()  # the same; it needs `retime`
    shards: PositiveInt = 1  # of an epoch's recordings; `training.loaders` should divide it
    start_from_bundled: bool = False  # the model's sizes must then be the bundled ones
    pooled: float = Field(0.3, ge=0, le=1)  # the share of recordings trained without slots
    detected: str = ""  # a `detected-activity` feature, to train on in place of the annotations
    detected_share: float = Field(1.0, ge=0, le=1)  # of retimed recordings

    @property
    def features(self) -> set[str]:
        return super().features | ({self.detected} - {""})

    @property
    def varies(self) -> bool:
        return bool(self.retime or self.model.head.message_width)

    @property
    def encodes(self) -> bool:
        return word_encoder.INPUT in self.model.inputs


class Task(forecast.Task):
    Options = VoiceForecastOptions
    options: VoiceForecastOptions
    model: Any
    _encoded: tuple[object, Arrays] = (None, {})  # the latest words, and their encodings

    @classmethod
    def check(cls, conditions: Mapping[str, Any], recipe: Recipe, store: Store) -> None:
        stored = stored_features(name for o in conditions.values() for name in o.model.inputs)
        for name, options in conditions.items():
            model, head = options.model, options.model.head
            if head.both_modes and (model.base or "mode.group" not in model.inputs):
                raise FloorcastError(f"{name}: `both_modes` needs the timing branch, and no base")
            if (head.message_width or head.events_by_rule) and not head.both_modes:
                raise FloorcastError(f"{name}: slots and `events_by_rule` need `both_modes`")
            if options.varies and (stored or model.base):
                raise FloorcastError(f"{name}: `retime` and slots work on timing and words alone")
        super().check(conditions, recipe, store)

    @classmethod
    def share(cls, conditions: Mapping[str, Any], run: Run, device: torch.device) -> None:
        """The run keeps a copy of its word encoder: that of its `base`, or the bundled one."""
        own, base = run.file(word_encoder.FILE), run.earlier
        if any(options.encodes for options in conditions.values()) and not own.exists():
            given = base.file(word_encoder.FILE) if base else BUNDLED / word_encoder.FILE
            if not given.exists():
                raise FloorcastError(
                    f"{given.parent} has no word encoder; give a run of `word-encoder`"
                )
            with atomic(own) as draft:
                shutil.copyfile(given, draft)
        super().share(conditions, run, device)

    @functools.cached_property
    def _encoder(self) -> word_encoder.Stage:
        renamed = {word_encoder.FILE: self.run.file(word_encoder.FILE).name}
        return word_encoder.Stage(ModelFolder(self.run.path, Manifest(renamed=renamed)))

    def start(self) -> None:
        super().start()
        if self.options.start_from_bundled:
            load_strictly(self.model, load_checkpoint(BUNDLED / WEIGHTS), "the bundled forecaster")

    def network(self) -> Any:
        both_modes = self.options.model.head.both_modes
        return VoiceForecaster(self.options.model, self.shapes) if both_modes else super().network()

    def source(
        self,
        recording: Recording,
        view: View,
        training: bool,
        retiming: Retiming | None = None,
        detected: bool = True,
    ) -> Source:
        """`recording` has had the `retiming`."""
        source = super().source(recording, view, training)
        own = source.transcript = transcript_of(recording, view)
        source.stages = [*STAGES, speaker_slots.Stage(ModelFolder())]
        if self.options.encodes:
            if self._encoded[0] is not recording.words:
                self._encoded = recording.words, self._encoder.prepare([own])[0].by_word
            own.by_word = self._encoded[1]
            source.stages.append(self._encoder)
        if self.options.detected and training and detected:
            ticks = source.feature(self.options.detected)["ticks"][:, recording.views.index(view)]
            ticks = (ticks / np.float32(255)).astype(np.float16)
            own.ticks = retiming.ticks(ticks) if retiming else ticks
        return source

    def batch_of(self, source: Source) -> list[Source]:
        if not self.options.model.head.message_width or not source.transcript:
            return [source]
        views = speaker_slots.slot_views(dataclasses.replace(source.transcript, ticks=None))
        return (
            [source]
            if len(views) == 1
            else [
                dataclasses.replace(
                    source,
                    recording=dataclasses.replace(source.recording, speech=list(own.speech)),
                    view=View(source.view.name, own.mode, tuple(own.wearer)),
                    transcript=own,
                )
                for own in views
            ]
        )

    def read(self, source: Source, frozen: bool) -> Arrays:
        names = {speaker_slots.INPUT} & set(self.options.model.inputs)
        return super().read(source, frozen) | {name: source[name] for name in names}

    def training_views(self) -> list[tuple[Recording, View]]:
        """Where each epoch makes its own examples, a sample is enough to fit the branches."""
        views = self._views
        return views[:: -(-len(views) // FITTED_VIEWS) or 1] if self.options.varies else views

    @functools.cached_property
    def _views(self) -> list[tuple[Recording, View]]:
        views = super().training_views()
        if not self.options.model.head.both_modes:
            return views
        # A group view brings its pair view along.
        in_groups = {recording.name for recording, view in views if view.mode == "group"}
        return [(r, view) for r, view in views if view.mode == "group" or r.name not in in_groups]

    def targets(self, labels: Labels, valid: np.ndarray) -> Arrays:
        head = self.options.model.head
        targets: Arrays = {}
        views = {"": labels} | ({"swapped.": labels.exchanged()} if head.both_modes else {})
        for prefix, own in views.items():
            arrays = super().targets(own, valid)
            if head.events and head.events_by_rule:  # its calibration must suit the windows
                arrays |= event_targets(own, valid, outside=0)
            targets |= {prefix + name: array for name, array in arrays.items()}
        return targets

    def batches(self, epoch: int) -> Any:
        options = self.options
        if not options.varies:
            return super().batches(epoch)
        self.examples = []
        by_recording = [list(own) for _, own in itertools.groupby(self._views, lambda v: v[0].name)]
        drawn = np.random.default_rng([self.job.seed, epoch]).permutation(len(by_recording))
        order = sorted(drawn, key=lambda at: by_recording[at][0][0].rows // 3000)  # for even shards
        shards = min(options.shards, len(order))

        def make(shard: int) -> WindowBatches:
            rng = np.random.default_rng([self.job.seed, epoch, shard])
            examples = [
                e for at in order[shard::shards] for e in self._varied(by_recording[at], rng)
            ]
            return WindowBatches(examples, options.batches, options.model.history, rng)

        slotted, batching = options.model.head.message_width, options.batches
        rows = sum(own[0][0].rows * (1 if slotted else len(own)) for own in by_recording)
        length = -(-rows // (batching.windows * (batching.stride or batching.rows)))
        return ShardedBatches(make, shards, length, options.training.loaders)

    def _varied(
        self, own: list[tuple[Recording, View]], rng: np.random.Generator
    ) -> Iterator[Example]:
        """One recording's examples. With slots, there is one, which holds several views."""
        recording, views = own[0][0], [view for _, view in own]
        if not self.options.model.head.message_width:
            for view in views:
                yield from map(self.example, self._retimed(recording, [view], rng))
            return
        chosen = [views[index] for index in rng.permutation(len(views))[:SLOTS]]
        pooled = self._retimed(recording, chosen, rng)
        members = self.batch_of(pooled[0]) if rng.random() >= self.options.pooled else []
        yield _side_by_side(list(map(self.example, members if len(members) > 1 else pooled)))

    def _retimed(
        self, recording: Recording, views: list[View], rng: np.random.Generator
    ) -> list[Source]:
        if not self.options.retime:
            return [self.source(recording, view, True) for view in views]
        retiming = Retiming.draw(self.options.retime, recording, rng)
        retimed = recognised(retiming.recording(recording), self.options.recognition, rng)
        detected = rng.random() < self.options.detected_share and not retiming.aside
        return [self.source(retimed, view, True, retiming, detected) for view in views]

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        if self.options.model.head.message_width:
            batch = {name: tensor.transpose(1, 2).flatten(0, 1) for name, tensor in batch.items()}
        if not self.options.model.head.both_modes:
            return super().loss(batch)
        own, swapped = self.model.both_views(batch, None, self.options.batches.context)
        loss = self.loss_of(own, batch, "target.")
        return (loss + self.loss_of(swapped, batch, "target.swapped.")) / 2

    def facts(self) -> dict[str, Any]:
        encoder = self.run.file(word_encoder.FILE)
        facts = super().facts()
        if self.options.varies:
            rows = sum(recording.rows - 1 for recording, _ in self._views)
            facts |= {"training_views": len(self._views), "training_rows": rows}
        return facts | ({"word_encoder": file_digest(encoder)} if encoder.exists() else {})

    def export(self, folder: Path, half: bool) -> dict[str, Any]:
        if self.options.encodes:
            shutil.copyfile(self.run.file(word_encoder.FILE), folder / word_encoder.FILE)
        stages = read_manifest(BUNDLED).stages if self.options.start_from_bundled else {}
        return super().export(folder, half) | {"stages": stages}


def _side_by_side(members: Sequence[Example]) -> Example:
    """One example of [T, SLOTS, ...] arrays. Empty slots are zeros, which count for nothing."""

    def stacked(parts: list[Arrays]) -> Arrays:
        empty = {name: np.zeros_like(array) for name, array in parts[0].items()}
        parts += [empty] * (SLOTS - len(parts))
        return {name: np.stack([part[name] for part in parts], axis=1) for name in empty}

    inputs, targets = stacked([m.inputs for m in members]), stacked([m.targets for m in members])
    return Example(inputs, targets, members[0].stretch)
