"""Train a word encoder to follow a language model through each person's words."""

import functools
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from tqdm import tqdm

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic
from floorcast.frontend.words import BUCKETS, word_id
from floorcast.models.branches._base import Tensors
from floorcast.models.devices import has_bfloat16
from floorcast.settings import digest
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.training.batches import Batching, Example
from floorcast.training.loop import to_tensors
from floorcast.training.onnx_graph import write_graph
from floorcast.training.task import TaskOptions
from floorcast.voice.stages.word_encoder import ENCODING_SIZE, FILE, after_pauses, by_speaker
from floorcast.voice.train.networks.word_encoder import EncoderOptions, WordEncoder
from floorcast.voice.train.tasks._perceiver import PerceiverTask
from floorcast.voice.train.word_teacher import PROBES, Teacher, fit_projection, outcomes

PROBES_WEIGHT = 0.16  # they have 2.5 times the others' deviation, so the two parts weigh the same


class WordEncoderOptions(TaskOptions):
    teacher: str = "HuggingFaceTB/SmolLM2-135M-Instruct"  # a hub name, or a folder
    teacher_layers: PositiveInt = 16
    model: EncoderOptions = EncoderOptions()
    batches: Batching = Batching()


class Task(PerceiverTask):
    Options = WordEncoderOptions
    options: WordEncoderOptions
    model: WordEncoder
    untestable = "a word encoder is tested through a forecaster that uses it"

    def __init__(
        self, options: WordEncoderOptions, run: Run, store: Store, job: Job, device: torch.device
    ):
        super().__init__(options, run, store, job, device)
        self.model = WordEncoder(options.model).to(device)
        self._states = run.folder(job) / "teacher"  # kept until the job ends, for a resumed one

    @classmethod
    def check(cls, conditions: Mapping[str, Any], recipe: Recipe, store: Store) -> None:
        if not any(store.recording(name).words for name in store.names("train")):
            raise FloorcastError("the store has no training words for a word encoder to learn from")

    @functools.cached_property
    def teacher(self) -> Teacher:
        reduced = self.options.training.bfloat16 and has_bfloat16(self.device)
        dtype = torch.bfloat16 if reduced else torch.float32
        return Teacher(self.options.teacher, self.options.teacher_layers, dtype, self.device)

    def start(self) -> None:
        _, _, states, followed = zip(*self._people("train"), strict=True)
        self._mean, self._projection = fit_projection(
            np.concatenate(states), np.concatenate(followed)
        )
        super().start()
        recordings = map(self.store.recording, self.store.names("train"))
        meanings = self.teacher.meanings(word.text for r in recordings for word in r.words)
        self.model.vocabulary.fit((example.inputs["ids"] for example in self._training), meanings)

    def _people(self, split: str) -> Iterator[tuple[np.ndarray, ...]]:
        """Each person's ids, pauses, teacher's states and outcomes."""
        for name in tqdm(self.store.names(split), "teacher", leave=False, disable=None):
            recording = self.store.recording(name)
            for speaker, places in by_speaker(recording.words).items():
                words = [recording.words[place] for place in places]
                path = self._states / f"{digest([name, speaker])}.npy"
                if not path.exists():
                    with atomic(path) as draft, draft.open("wb") as file:
                        np.save(file, self.teacher.states(words))
                ids = np.array([word_id(word.text) for word in words])
                pauses = after_pauses([word.row for word in words])
                yield ids, pauses, np.load(path), outcomes(recording, places)

    def examples(self, split: str) -> Iterator[Example]:
        for ids, pauses, states, _ in self._people(split):
            distilled = ((states - self._mean) @ self._projection).astype(np.float16)
            targets = {"distilled": distilled, "counted": np.ones((len(ids), 1), bool)}
            yield Example({"ids": ids, "after_pause": pauses}, targets, np.zeros(len(ids), np.int8))

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        read = self.model(batch["ids"], batch["after_pause"])[0][:, self.options.batches.context :]
        errors = (read.float() - batch["target.distilled"]).square() * batch["target.counted"]
        return PROBES_WEIGHT * errors[..., :PROBES].mean() + errors[..., PROBES:].mean()

    @torch.no_grad()
    def figures(self, examples: list[Example]) -> dict[str, tuple[float, int]]:
        batches = (
            to_tensors({k: v[None] for k, v in e.inputs.items()}, self.device) for e in examples
        )
        read = np.concatenate([self.model(**batch)[0][0].cpu().numpy() for batch in batches])
        distilled = np.concatenate(
            [example.targets["distilled"] for example in examples], dtype="f4"
        )
        errors, spread = np.square(read - distilled).mean(axis=0), distilled.var(axis=0)
        return {
            f"explained_{name}": (
                float(100 - 100 * errors[part].sum() / spread[part].sum()),
                len(read),
            )
            for name, part in [("probes", slice(PROBES)), ("axes", slice(PROBES, None))]
        }

    def predict(self, splits: list[str], checkpoint: str = "kept") -> None:
        super().predict(splits, checkpoint)
        if self.job == self.run.jobs[0]:
            with atomic(self.run.file(FILE)) as draft:
                self._write_graph(draft)
        shutil.rmtree(self._states)

    def _write_graph(self, path: Path) -> None:
        def step(tensors: Tensors) -> Tensors:
            read, state = self.model(*tensors.values())
            return {"encodings": read[..., :ENCODING_SIZE], "next.encoder": state}

        generator = torch.Generator().manual_seed(0)
        examples = [
            {
                "ids": torch.randint(BUCKETS, size, generator=generator),
                "after_pause": torch.randint(2, size, generator=generator).float(),
                "state.encoder": torch.zeros(size[0], 2 * self.model.width),
            }
            for size in [(3, 4), (1, 1), (2, 30)]
        ]
        write_graph(path, self.model, step, examples, half=True)
