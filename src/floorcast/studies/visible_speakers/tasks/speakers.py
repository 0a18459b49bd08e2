"""Train the visible-speaker estimator: one network for each fold of the training sessions."""

import shutil
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from pydantic import Field

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, read_json, write_json
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.metrics.results import Line, write_metrics
from floorcast.models.losses import weighted_binary_cross_entropy
from floorcast.store.arrays import Arrays
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.studies.visible_speakers.estimator import (
    ABOUT,
    FOLDER,
    NETWORK,
    YUNET,
    About,
    Estimator,
    track_inputs,
)
from floorcast.studies.visible_speakers.face_labels import FaceLabels, speaking_figures
from floorcast.studies.visible_speakers.speaker_net import FoldNets, vary
from floorcast.studies.visible_speakers.tracking import CONTEXT_ROWS
from floorcast.training.batches import Batching, Example, WindowBatches
from floorcast.training.loop import to_tensors
from floorcast.training.onnx_graph import write_graph
from floorcast.training.task import BaseTask, TaskOptions

BATCHING = Batching(windows=16, rows=24, context=CONTEXT_ROWS + 1)


class SpeakerOptions(TaskOptions):
    faces: str = "faces"
    direction: str = "direction"  # empty where there is no microphone array
    folds: int = Field(4, ge=2)

    @property
    def features(self) -> set[str]:
        return {self.faces, self.direction} - {""}


class _FoldBatches:
    """The folds take turns."""

    def __init__(self, folds: Sequence[WindowBatches]) -> None:
        self.folds = folds
        self.turns = sorted((i, fold) for fold, own in enumerate(folds) for i in range(len(own)))

    def __len__(self) -> int:
        return len(self.turns)

    def __getitem__(self, index: int) -> Arrays:
        turn, fold = self.turns[index]
        return self.folds[fold][turn] | {"fold": np.array(fold)}


class Task(BaseTask):
    Options = SpeakerOptions
    options: SpeakerOptions
    model: FoldNets

    def __init__(
        self, options: SpeakerOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        sessions = [r.name for s in run.recipe.train_on for r, _ in run.views(store, s)]
        sessions = list(dict.fromkeys(sessions))
        self.folds = {name: index % options.folds for index, name in enumerate(sessions)}
        _, array = self._read(sessions[0])
        self.direction_width = array["values"].shape[-1] if array else 1
        self.model = FoldNets(options.folds, self.direction_width).to(device)

    @classmethod
    def check(cls, conditions: Mapping[str, SpeakerOptions], recipe: Recipe, store: Store) -> None:
        sessions = [store.recording(n) for split in recipe.train_on for n in store.names(split)]
        for session in sessions:
            if "face_boxes" not in session.arrays or session.speech is None:
                raise FloorcastError(f"{session.name} has no face boxes and speech to learn from")
        for options in conditions.values():
            if len(sessions) < options.folds:
                raise FloorcastError(
                    f"{options.folds} folds need as many training sessions, not {len(sessions)}"
                )

    def _read(self, session: str) -> tuple[Arrays, Arrays | None]:
        def stored(name: str) -> Arrays:
            return self.store.arrays(name, session, self.run.features[name])

        direction = self.options.direction
        return stored(self.options.faces), stored(direction) if direction else None

    def start(self) -> None:
        self.tracks: list[tuple[int, Example]] = []
        for session, fold in self.folds.items():
            faces, array = self._read(session)
            inputs = track_inputs(faces, array, self.direction_width)
            inputs["loudness"] = track_inputs(faces, None, 1)["loudness"]  # the noisier of the two
            inputs["speaking"] = FaceLabels(self.store.recording(session), faces).speaking
            for slot, visible in enumerate(faces["visible"].T):
                targets = {"counted": visible[:, None]}
                own = {name: rows[:, slot] for name, rows in inputs.items()}
                self.tracks.append((fold, Example(own, targets, np.zeros(len(visible)))))

    def batches(self, epoch: int) -> _FoldBatches:
        rng = np.random.default_rng([self.job.seed, epoch])
        folds = [
            WindowBatches([track for its, track in self.tracks if its != fold], BATCHING, {}, rng)
            for fold in range(self.options.folds)
        ]
        if not all(map(len, folds)):
            raise FloorcastError(f"{self.options.faces} has a face in too few training sessions")
        return _FoldBatches(folds)

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        # Moving the cutoffs by some pictures shows each start and stop at four phases.
        earlier = int(torch.randint(PICTURES_PER_ROW, ()))

        def moved(name: str) -> torch.Tensor:
            pictures = batch[name].flatten(1, 2)[:, PICTURES_PER_ROW - earlier : -earlier or None]
            return pictures.unflatten(1, (-1, PICTURES_PER_ROW))

        age, place = batch["age"][:, 1:], batch["place"][:, 1:]
        net = self.model.nets[int(batch["fold"])]
        logits = net(vary(moved("motion")), age, place, moved("loudness"), moved("direction"))
        targets = moved("speaking")[:, CONTEXT_ROWS:, None].expand_as(logits)
        counted = batch["target.counted"][..., None].expand_as(logits)
        return weighted_binary_cross_entropy(logits, targets, counted)

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        """Scores the ONNX file, since that is what features and exported models run."""
        folder = self.run.folder(self.job)
        if not (folder / FOLDER).is_dir():
            self._write_estimator()
        estimator = Estimator(folder / FOLDER)
        for split in splits:
            sessions = [(self.store.recording(n), *self._read(n)) for n in self.store.names(split)]
            figures = speaking_figures(estimator, sessions) if sessions else {}
            write_json(folder / f"{split}.json", figures)

    def _write_estimator(self) -> None:
        features, options = self.run.features, self.options
        about = About(
            faces=(options.faces, features[options.faces]),
            direction=(options.direction, features[options.direction])
            if options.direction
            else None,
            direction_width=self.direction_width,
            folds=self.folds,
        )
        inputs = track_inputs(*self._read(next(iter(self.folds))), self.direction_width)
        examples = []
        for tracks, count in [(3, 4), (1, 1), (2, 30)]:
            rows = np.arange(CONTEXT_ROWS + count) % len(inputs["age"])
            arrays = {name: v[rows, :tracks].swapaxes(0, 1) for name, v in inputs.items()}
            examples.append(to_tensors(arrays, torch.device("cpu")))
        with atomic(self.run.folder(self.job) / FOLDER) as draft:
            draft.mkdir()
            write_json(draft / ABOUT, about.model_dump(mode="json"))
            write_graph(
                draft / NETWORK, self.model, lambda x: {"logits": self.model(**x)}, examples
            )
            if yunet := features[options.faces].options.get("yunet"):
                shutil.copyfile(yunet, draft / YUNET)

    @classmethod
    def score(cls, run: Run, store: Store, splits: list[str]) -> None:
        note = "synthetic" if store.facts.get("synthetic") else ""
        lines = [
            Line(*job, split, "causal_valid", metric, "", value, count, note)
            for job in run.jobs
            for split in splits
            for metric, (value, count) in read_json(run.folder(job) / f"{split}.json").items()
        ]
        write_metrics(run.path / "metrics.csv", lines)
