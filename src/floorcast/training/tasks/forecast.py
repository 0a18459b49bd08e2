"""Train a forecaster. The studies' conditions differ only by recipe."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.models.checkpoints import load_checkpoint, load_strictly, save_checkpoint
from floorcast.models.forecaster import Forecaster, ForecasterOptions, Outputs
from floorcast.models.inputs import Source, stored_features
from floorcast.models.losses import multiclass_cross_entropy, weighted_binary_cross_entropy
from floorcast.store.arrays import Arrays
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Labels, cutoffs_s
from floorcast.training.batches import Batching, Example, WindowBatches
from floorcast.training.frozen_base import BASE_FILE, FrozenOutputs, starting_weights
from floorcast.training.loop import to_tensors
from floorcast.training.residual_training import ResidualTraining
from floorcast.training.scoring import score_run, select_map
from floorcast.training.targets import dense_targets, event_targets
from floorcast.training.task import BaseTask, TaskOptions

PREDICT_ROWS = 1024


class ForecastOptions(TaskOptions):
    model: ForecasterOptions
    batches: Batching = Batching()
    timeline: Literal["causal_valid", "full"] = "causal_valid"  # the pairs that are in the loss
    event_weight: float = 0.3
    outside_weight: float = 0.01  # of an event target outside the windows
    cross_validation: bool = True  # chooses a residual's strength
    start_from: str | None = None  # a condition of the run given as `base`, at the same seed

    @property
    def features(self) -> set[str]:
        return stored_features(self.model.inputs)

    @property
    def frozen_base(self) -> bool:
        return self.model.base is not None and self.model.base.train != "all"


class Task(BaseTask):
    Options: ClassVar[type[ForecastOptions]] = ForecastOptions
    options: ForecastOptions
    model: Forecaster

    def __init__(
        self, options: ForecastOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        self.examples: list[Example] = []
        self._facts: dict[str, Any] = {}
        base = options.model.base
        self.residual: ResidualTraining | None = None
        self.frozen = FrozenOutputs(run, base, device) if base else None
        first = next(run.views(store, "train"), None) or next(run.views(store, "select"))
        inputs = self.read(self.source(*first, training=False), frozen=False)
        self.shapes = {name: array.shape[1:] for name, array in inputs.items()}
        self.model = self.network().to(device)
        if self.model.base is not None and run.recipe.base:
            load_strictly(self.model.base, load_checkpoint(run.path / BASE_FILE), run.recipe.base)

    @classmethod
    def check(cls, conditions: Mapping[str, ForecastOptions], recipe: Recipe, store: Store) -> None:
        modes = {v.mode for n in store.names("train")[:20] for v in store.recording(n).views}
        if not modes & set(recipe.modes):
            raise FloorcastError(f"the store has no training view of mode {recipe.modes}")
        for name, options in conditions.items():
            if options.frozen_base and not recipe.base:
                raise FloorcastError(f"{name} starts from given weights; name them with --base")
            if not options.frozen_base and any(
                getattr(own, "given", "") == "base" for own in options.model.branch_options.values()
            ):
                raise FloorcastError(f"{name} gives a branch the base's output, so freeze the base")
            if options.training.keep == "best" and (
                "select" in recipe.train_on or not store.names("select")
            ):
                raise FloorcastError(
                    f"{name} keeps its best checkpoint, so `select` must be held out"
                )

    @classmethod
    def share(
        cls, conditions: Mapping[str, ForecastOptions], run: Run, device: torch.device
    ) -> None:
        has_base = any(options.model.base for options in conditions.values())
        if has_base and run.recipe.base and not (run.path / BASE_FILE).exists():
            save_checkpoint(run.path / BASE_FILE, starting_weights(run.recipe))
        store = run.store()
        for options in conditions.values():
            if options.model.base and options.frozen_base and options.training.epochs:
                torch.set_num_threads(options.training.threads or torch.get_num_threads())
                outputs = FrozenOutputs(run, options.model.base, device)
                for split in ("train", "select", "calibration"):
                    for view in run.views(store, split):
                        outputs.read(Source(store, run.features, *view, seed=0, training=False))
                break

    @classmethod
    def score(cls, run: Run, store: Store, splits: list[str]) -> None:
        score_run(run, store, splits)

    def network(self) -> Forecaster:
        return Forecaster(self.options.model, self.shapes)

    def source(self, recording: Recording, view: View, training: bool) -> Source:
        return Source(self.store, self.run.features, recording, view, self.job.seed, training)

    def batch_of(self, source: Source) -> list[Source]:
        """The view, and then any that the model reads in one batch with it."""
        return [source]

    def read(self, source: Source, frozen: bool) -> Arrays:
        """A view's inputs. With `frozen`, the base's stored outputs stand in for its inputs."""
        model = self.options.model
        inputs = {"valid": source.valid(stored_features(model.branch_inputs))}
        if frozen and model.base and self.frozen:
            needed = {"base.logits", "base.hidden"} | set(model.branch_inputs)
            needed = needed if model.base.train == "none" else {"base.layer1", "base.state"}
            outputs = self.frozen.read(source)
            if "base.state" in needed - set(outputs):
                raise FloorcastError(f"a base of the kind {model.base.kind} cannot be fine-tuned")
            inputs |= {k: v for k, v in outputs.items() if k in needed}
        elif model.base:
            inputs |= {name: source[name] for name in model.base.inputs}
        for branch in model.branch_options.values():
            inputs |= branch.read(source)
        return inputs

    def training_views(self) -> list[tuple[Recording, View]]:
        splits = self.run.recipe.train_on
        return [view for split in splits for view in self.run.views(self.store, split)]

    def example(self, source: Source) -> Example:
        labels = source.recording.labels(source.view)
        valid = source.valid(self.run.features)  # so every condition trains on the same rows
        inputs = self.read(source, self.options.frozen_base)
        return Example(inputs, self.targets(labels, valid), labels.stretch)

    def targets(self, labels: Labels, valid: np.ndarray) -> Arrays:
        targets = dense_targets(labels, valid, self.options.timeline)
        if self.options.model.head.events:
            targets |= event_targets(labels, valid, self.options.outside_weight)
        return targets

    def start(self) -> None:
        views = self.training_views() if self.options.training.epochs else []
        views = views if self.parameter_groups() else []
        examples = self.examples = [self.example(self.source(*view, True)) for view in views]
        self._facts = {
            "training_views": len(examples),
            "training_rows": sum(len(example.counted_rows) for example in examples),
        }
        if self.options.start_from:
            earlier = Run(self.run.recipe.base).checkpoint(
                Job(self.options.start_from, self.job.seed)
            )
            load_strictly(self.model, self.model.state_dict() | load_checkpoint(earlier), earlier)
        elif examples:
            for branch in self.model.branches.values():
                branch.fit([example.inputs for example in examples])  # type: ignore[operator]
        if self.model.residuals and self._facts["training_rows"]:
            self.residual = ResidualTraining(self, [self.source(*view, True) for view in views])
            self.examples = self.residual.examples
            if self.options.cross_validation:
                self._facts["cross_validation"] = self.residual.choose()

    def batches(self, epoch: int) -> WindowBatches:
        rng = np.random.default_rng([self.job.seed, epoch])
        return WindowBatches(self.examples, self.options.batches, self.options.model.history, rng)

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        state = {"base": batch["base.before"]} if "base.before" in batch else None
        outputs = self.model(batch, state, self.options.batches.context)
        return self.loss_of(outputs, batch, "target.")

    def loss_of(
        self, outputs: Outputs, batch: dict[str, torch.Tensor], prefix: str
    ) -> torch.Tensor:
        targets = {name.removeprefix(prefix): tensor for name, tensor in batch.items()}
        loss = multiclass_cross_entropy(outputs.logits, targets["classes"], targets["counted"])
        if outputs.events is None:
            return loss
        events = weighted_binary_cross_entropy(
            outputs.events, targets["events"], targets["event_weights"]
        )
        return loss + self.options.event_weight * events

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        base = self.options.model.base
        groups: dict[float, list[torch.nn.Parameter]] = {}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                factor = base.rate_factor if base and name.startswith("base.") else 1.0
                groups.setdefault(factor, []).append(parameter)
        return [(parameters, factor) for factor, parameters in groups.items()]

    def weights(self) -> dict[str, torch.Tensor]:
        """Frozen tensors stay in the run's base.pt."""
        frozen = {name for name, p in self.model.named_parameters() if not p.requires_grad}
        return {name: t for name, t in self.model.state_dict().items() if name not in frozen}

    def kept_weights(self) -> dict[str, torch.Tensor]:
        residual = self.residual
        return residual.scaled(self.weights(), residual.scale) if residual else self.weights()

    def set_weights(self, weights: dict[str, torch.Tensor]) -> None:
        load_strictly(self.model, self.model.state_dict() | weights, self.run.folder(self.job))

    @torch.no_grad()
    def blocks(
        self, example: Example, inputs: list[Arrays], rows: np.ndarray, size: int | None = None
    ) -> Iterator[tuple[np.ndarray, Outputs]]:
        """One pass over a batch of views from a zero state, with no reset at gaps."""
        state, size = None, size or PREDICT_ROWS
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            parts = [example.take(own, block, self.options.model.history) for own in inputs]
            batch = {n: np.stack([p[n] for p in parts]) for n in parts[0] if n != "base.state"}
            outputs = self.model(to_tensors(batch, self.device), state)
            state = outputs.state
            yield block, outputs

    def forecast(self, recording: Recording, view: View) -> Forecast:
        source = self.source(recording, view, training=False)
        inputs, *rest = (self.read(own, self.options.frozen_base) for own in self.batch_of(source))
        example = Example(inputs, {}, recording.labels(view).stretch)
        probs, events = [], []
        for _, outputs in self.blocks(example, [inputs, *rest], np.arange(recording.rows)):
            probs.append(outputs.logits[0].softmax(-1).cpu().numpy())
            if outputs.events is not None:
                events.append(outputs.events[0].sigmoid().cpu().numpy())
        enter, yield_ = np.concatenate(events).T if events else (None, None)
        unperceived = np.full((recording.rows, 1, 2), np.nan)
        now = inputs.get("activity.ticks", unperceived)[:, -1].astype(np.float32)
        extras = {"valid": source.valid(self.options.features)}
        return Forecast(
            cutoffs_s(recording.rows), now, np.concatenate(probs), enter, yield_, extras
        )

    def select_score(self) -> float:
        views = list(self.run.views(self.store, "select"))
        return select_map(
            [recording.labels(view) for recording, view in views],
            [self.forecast(*view).probs for view in views],
            [self.source(*view, training=False).valid(self.run.features) for view in views],
        )

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        views = {(r.name, v): r for split in splits for r, v in self.run.views(self.store, split)}
        for (_, view), recording in views.items():
            forecast = self.forecast(recording, view)
            self.run.write_forecast(self.job, recording, view, checkpoint, forecast)

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = dict(self._facts)
        for branch in self.options.model.branch_options.values():
            views = self.run.views(self.store, "select")
            facts |= branch.figures(self.source(*view, training=False) for view in views)
        return facts

    def export(self, folder: Path, half: bool) -> dict[str, Any]:
        from floorcast.training.export_forecaster import export_forecaster

        return export_forecaster(self, folder, half)
