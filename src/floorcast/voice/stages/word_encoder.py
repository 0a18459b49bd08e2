"""What a speaker's words so far say, in the rows where a word comes: [rows, 2, ENCODING_SIZE]."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from floorcast.frontend.media_rows import KnownWord
from floorcast.frontend.words import ids_in
from floorcast.runtime.graph import Arrays
from floorcast.runtime.stages._base import SIDES, BaseStage, Batch, ModelFolder, Transcript
from floorcast.timeline.rows import Word

FILE, INPUT = "word_encoder.onnx", "words.encodings"
ENCODING_SIZE = 64
PAUSE_ROWS = 12  # a longer wait between two words is a pause
LONG_AGO = -PAUSE_ROWS - 1
BLOCK_WORDS = 2048
Words = Sequence[Word] | Sequence[KnownWord]


@dataclass
class Speaker:
    network: Arrays
    last_row: int = LONG_AGO


class Stage(BaseStage):
    order, needed_for, files = 40, INPUT, (FILE,)

    def __init__(self, model: ModelFolder, options: object = None) -> None:
        self._graph = model.graph(FILE)

    def prepare(self, views: list[Transcript]) -> list[Transcript]:
        """A transcript tells a side's speakers apart, so each is followed alone."""
        for view in views:
            if INPUT not in view.by_word:
                view.by_word[INPUT] = self.encode(view.words, {})
        return views

    def step(self, batch: Batch, states: Sequence[dict[str, Speaker]]) -> None:
        newest = batch.arrays[INPUT] = np.zeros((*batch.shape, 2, ENCODING_SIZE), np.float32)
        for own, rows, speakers in zip(newest, batch.rows, states, strict=True):
            if rows.words:
                encodings = rows.prepared.get(INPUT)
                if encodings is None:
                    encodings = self.encode(rows.words, speakers)
                at = np.array([word.row for word in rows.words]) - rows.first
                sides = np.array([SIDES.index(word.speaker) for word in rows.words])
                are_words = encodings.any(axis=1)
                own[at[are_words], sides[are_words]] = encodings[are_words]

    def encode(self, words: Words, speakers: dict[str, Speaker]) -> np.ndarray:
        """[words, ENCODING_SIZE] after each text's last word, or zeros. `speakers` move on."""
        encodings = np.zeros((len(words), ENCODING_SIZE), np.float32)
        for name, places in by_speaker(words).items():
            if name not in speakers:
                speakers[name] = Speaker(self._graph.new_state())
            texts = [ids_in(words[place].text) for place in places]
            counts = [len(ids) for ids in texts]
            rows = np.repeat([words[place].row for place in places], counts)
            each = self._follow(speakers[name], np.concatenate(texts), rows)
            encodings[places] = each[np.cumsum(counts) - 1]
        return encodings

    def _follow(self, speaker: Speaker, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        inputs = {"ids": ids, "after_pause": after_pauses(rows, speaker.last_row)}
        speaker.last_row, parts = int(rows[-1]), []
        for first in range(0, len(ids), BLOCK_WORDS):
            block = {name: own[None, first : first + BLOCK_WORDS] for name, own in inputs.items()}
            (encodings,) = self._graph.step(block, [speaker.network]).values()
            parts.append(encodings[0])
        return np.concatenate(parts)


def by_speaker(words: Words) -> dict[str, list[int]]:
    """The places of each speaker's words in the order that they are known, without non-words."""
    places = collections.defaultdict(list)
    for place in np.argsort([word.row for word in words], kind="stable").tolist():
        if ids_in(words[place].text):
            places[words[place].speaker].append(place)
    return places


def after_pauses(rows: Sequence[int] | np.ndarray, before: int = LONG_AGO) -> np.ndarray:
    """Which of one person's words, known at these rows, follow a pause."""
    return np.diff(rows, prepend=before) > PAUSE_ROWS
