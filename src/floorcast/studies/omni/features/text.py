"""A causal language model's state over the words known in the last 8 s, with Omni's arrays.

The model reads lines such as "A: so we could". A row's `phase` is the age of its newest word in
rows, from 1, and at most 10.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

from floorcast.errors import FloorcastError
from floorcast.features._pretrained import (
    PretrainedExtractor,
    PretrainedOptions,
    check_layers,
    later_setting,
    load_tokenizer,
    load_weights,
)
from floorcast.frontend.media_rows import KnownWord, MediaRows
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.omni.thinker.layout import CHUNK_ROWS, WINDOW_ROWS

SILENCE = "(silence)"
MAX_TOKENS = 256


class TextOptions(PretrainedOptions):
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    # Rows between moves of the window's start. At 10 it is Omni's window, and faster to compute.
    hop: int = Field(default=1, ge=1, le=WINDOW_ROWS)
    window_s: int = later_setting(8, ge=1, le=60)
    layers: int = later_setting(4, ge=1)  # the last ones
    batch: PositiveInt = Field(default=16, exclude=True)  # windows in one pass


class Extractor(PretrainedExtractor):
    Options = TextOptions
    options: TextOptions
    block_rows = 2000

    def __init__(self, options: TextOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.tokenizer = load_tokenizer(options.model)
        self.start = [i for i in self.tokenizer.encode("")[:1] if i == self.tokenizer.bos_token_id]

    def load(self) -> Any:
        model = load_weights(AutoModelForCausalLM, self.options.model, self.dtype).base_model
        check_layers(self.options.model, model.config, self.options.layers)
        return model

    def identity(self, store: Store) -> dict[str, Any]:
        if not any(store.recording(name).words for name in store.names()):
            raise FloorcastError("the store has no words to take text states from")
        return super().identity(store)

    def step(self, media: MediaRows, state: dict[str, list[KnownWord]]) -> Arrays:
        words = state.get("words", []) + sorted(media.words, key=lambda word: word.row)
        known = np.array([word.row for word in words], np.int64)
        rows, hop = media.first_row + np.arange(len(media)), self.options.hop
        first = np.searchsorted(
            known, (rows // hop + 1) * hop - max(hop, 5 * self.options.window_s)
        )
        past = np.searchsorted(known, rows, side="right")
        state["words"] = words[first[-1] :]
        windows, which = np.unique(np.stack([first, past], axis=1), axis=0, return_inverse=True)
        with self.enough_memory():
            states = self._states([transcript(words[a:b]) for a, b in windows])
        newest = np.append(known, 0)[past - 1]
        age = np.where(past > first, rows - newest + 1, CHUNK_ROWS).clip(max=CHUNK_ROWS)
        valid = np.ones(len(rows), bool)
        return {"states": states[which], "phase": age.astype(np.int8), "valid": valid}

    @torch.inference_mode()
    def _states(self, texts: list[str]) -> np.ndarray:
        """[texts, 4, width] at each text's last token. One that begins another shares its pass."""
        encoded = self.tokenizer(texts, add_special_tokens=False).input_ids
        passes: list[tuple[list[int], list[tuple[int, int]]]] = []
        tokens = [(self.start + ids[-MAX_TOKENS:], text) for text, ids in enumerate(encoded)]
        for ids, text in sorted(tokens, reverse=True):  # so a text follows those that it begins
            if not passes or passes[-1][0][: len(ids)] != ids:
                passes.append((ids, []))
            passes[-1][1].append((text, len(ids) - 1))
        passes.sort(key=lambda one: len(one[0]))
        states, order = [], []
        for start in range(0, len(passes), self.options.batch):
            batch = passes[start : start + self.options.batch]
            padded = pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)
            output = self.model(padded.to(self.device), output_hidden_states=True, use_cache=False)
            reads = [(index, *read) for index, (_, own) in enumerate(batch) for read in own]
            index, read_texts, last = map(list, zip(*reads, strict=True))
            layers = output.hidden_states[-self.options.layers :]
            states.append(torch.stack([layer[index, last] for layer in layers], dim=1))
            order += read_texts
        return self.stored(torch.cat(states))[np.argsort(order)]


def transcript(words: Sequence[KnownWord]) -> str:
    """A line for each turn, without case or punctuation. Speakers are lettered as they appear."""
    letters: dict[str, str] = {}
    lines = []
    for speaker, turn in itertools.groupby(words, key=lambda word: word.speaker):
        letter = letters.setdefault(speaker, chr(ord("A") + len(letters) % 26))
        said = " ".join(word.text for word in turn).casefold().replace("\u2019", "'")
        plain = (re.sub(r"[^\w']|_", "", word).strip("'") for word in said.split())
        lines.append(" ".join([f"{letter}:", *filter(None, plain)]))
    return "\n".join(lines) or SILENCE
