"""A frozen causal language model, and what of it a word encoder is to learn."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from floorcast.corpora.recording import MARKS, Recording
from floorcast.errors import FloorcastError
from floorcast.features._pretrained import load_pretrained, load_tokenizer, load_weights
from floorcast.frontend.words import word_id
from floorcast.models.vocabulary import MEANING_SIZE
from floorcast.timeline.rows import Word, covered
from floorcast.voice.stages.word_encoder import after_pauses
from floorcast.voice.train.networks.word_encoder import DISTILLED

OPENING = "Transcript of a meeting:\n"
WINDOW, CONTEXT, WINDOWS_AT_ONCE = 224, 24, 4  # tokens that are read, and tokens before them
LEAST_COUNT = 4
STEP_MS, STEPS_AHEAD = 100, np.array([1, 3, 6, 10, 15, 22, 35])
PROBES = 8
RIDGE = 0.003


class Teacher:
    def __init__(self, name: str, layers: int, dtype: torch.dtype, device: torch.device) -> None:
        self.tokenizer, self.device = load_tokenizer(name), device
        if (most := load_pretrained(AutoConfig, name).num_hidden_layers) < layers:
            raise FloorcastError(f"{name} has {most} layers; lower teacher_layers")
        model = load_weights(AutoModelForCausalLM, name, dtype, num_hidden_layers=layers)
        self.model = model.base_model.to(device).eval()
        self._tokens = functools.cache(
            functools.partial(self.tokenizer.encode, add_special_tokens=False)
        )

    @torch.inference_mode()
    def states(self, words: Sequence[Word]) -> np.ndarray:
        """[words, width] after each of one person's words. A pause starts a sentence."""
        tokens, last = [], []
        for word, paused in zip(words, after_pauses([word.row for word in words]), strict=True):
            text = _as_written(word.text)
            tokens += self._tokens(f".\n{text[0].upper()}{text[1:]}" if paused else f" {text}")
            last.append(len(tokens) - 1)
        padded = torch.tensor(tokens[:1] * CONTEXT + tokens + [0] * (-len(tokens) % WINDOW))
        windows = padded.unfold(0, CONTEXT + WINDOW, WINDOW)
        opening = torch.tensor(self._tokens(OPENING)).expand(len(windows), -1)
        states = [
            self.model(batch.to(self.device), use_cache=False).last_hidden_state[:, -WINDOW:]
            for batch in torch.cat([opening, windows], dim=1).split(WINDOWS_AT_ONCE)
        ]
        return torch.cat(states).flatten(0, 1)[last].half().cpu().numpy()

    def meanings(self, spoken: Iterable[str]) -> dict[int, np.ndarray]:
        """Its own word vectors by id: the spoken words first, then its commonest."""
        counts = Counter(map(_as_written, spoken))
        words = [word for word, count in counts.most_common() if count >= LEAST_COUNT]
        weights = np.array([counts[word] for word in words])[:, None] ** 0.25
        tokens = (self.tokenizer.decode([index]) for index in range(len(self.tokenizer)))
        words += [t[1:] for t in tokens if t[:1] == " " and len(t) > 4 and t[1:].isalpha()]
        table = self.model.get_input_embeddings().weight.detach().float().cpu().numpy()
        vectors = np.array([table[self._tokens(f" {word}")].mean(axis=0) for word in words])
        vectors -= vectors[: len(weights)].mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors = vectors @ _main_axes(vectors[: len(weights)] * weights, MEANING_SIZE)
        meanings: dict[int, np.ndarray] = {}
        for word, vector in zip(words, vectors / vectors.std(), strict=True):
            meanings.setdefault(word_id(word), vector)
        return meanings


def outcomes(recording: Recording, places: list[int]) -> np.ndarray:
    """For these of one person's words: who speaks soon after each, and its punctuation."""
    ends = np.array([recording.words[place].end_ms for place in places])
    steps = ends[:, None] // STEP_MS + STEPS_AHEAD
    speaker, speech = recording.words[places[0]].speaker, recording.speech or []
    speaks = [
        covered((s for s in speech if (s.speaker == speaker) == own), steps.max() + 1, STEP_MS)
        for own in (True, False)
    ]
    marks = recording.arrays.get("marks", np.zeros(len(recording.words), int))[places]
    return np.hstack([speaks[0][steps], speaks[1][steps], np.eye(len(MARKS), dtype=bool)[marks]])


def fit_projection(states: np.ndarray, followed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean state, and a [width, DISTILLED] projection: linear probes, then the main axes.

    The probes find the few directions that tell what `followed`, which the main axes may miss. They
    have too few weights to memorise, and a word encoder that learns outcomes itself does.
    """
    states = states.astype(np.float32)
    mean, deviation = states.mean(axis=0, dtype=np.float64), states.std(axis=0) + 1e-6
    states -= mean
    states /= deviation
    followed = followed.astype(np.float32)
    followed = (followed - followed.mean(axis=0)) / (followed.std(axis=0) + 1e-6)
    covariance = states.T @ states / len(states) + RIDGE * np.eye(states.shape[1], dtype=np.float32)
    probes = np.linalg.solve(covariance, states.T @ followed / len(states))
    probes = probes @ _main_axes(states @ probes, PROBES)
    parts = []
    # Each part is partly whitened, so that its smaller axes count too.
    for axes, kept, size in [(probes, 0.3, 2.5), (_main_axes(states, DISTILLED - PROBES), 0.5, 1)]:
        spread = np.sqrt((axes * (covariance @ axes)).sum(axis=0)) + 1e-6
        parts.append(axes * size * spread ** (kept - 1) / np.sqrt(np.mean(spread ** (2 * kept))))
    return mean.astype(np.float32), np.hstack(parts) / deviation[:, None]


def _main_axes(values: np.ndarray, count: int) -> np.ndarray:
    """[width, count], largest first, and zeros if there are too few."""
    axes = np.linalg.eigh(values.T @ values).eigenvectors[:, ::-1][:, :count]
    return np.pad(axes, [(0, 0), (0, count - axes.shape[1])])


def _as_written(word: str) -> str:
    """As in the middle of a sentence. AMI spells letters out as T_V_."""
    keeps_case = "_" in word or word[:2] in ("I", "I'")
    return word.replace("_", "") if keeps_case else word.lower()
