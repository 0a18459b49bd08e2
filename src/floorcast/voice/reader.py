"""Each person's words, through the reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floorcast.frontend.media_rows import HeardWord
from floorcast.frontend.words import LONG_AGO, READING_SIZE, after_pauses, by_speaker, ids_in
from floorcast.runtime.graph import Arrays, Graph
from floorcast.timeline.rows import Word

BLOCK_WORDS = 2048


@dataclass
class Voice:
    """What the reader remembers of one speaker."""

    state: Arrays
    last_row: int = LONG_AGO


class Reader:
    def __init__(self, path: Path, threads: int) -> None:
        self._graph = Graph(path, threads)

    def read(
        self, words: Sequence[Word] | Sequence[HeardWord], voices: dict[str, Voice]
    ) -> np.ndarray:
        """[words, READING_SIZE] after each text's last word, or zeros. `voices` move on."""
        readings = np.zeros((len(words), READING_SIZE), np.float32)
        for speaker, places in by_speaker(words).items():
            if speaker not in voices:
                voices[speaker] = Voice(self._graph.new_state())
            texts = [ids_in(words[place].text) for place in places]
            counts = [len(ids) for ids in texts]
            rows = np.repeat([words[place].row for place in places], counts)
            each = self._follow(voices[speaker], np.concatenate(texts), rows)
            readings[places] = each[np.cumsum(counts) - 1]
        return readings

    def _follow(self, voice: Voice, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        inputs = {"ids": ids, "after_pause": after_pauses(rows, voice.last_row)}
        voice.last_row, parts = int(rows[-1]), []
        for first in range(0, len(ids), BLOCK_WORDS):
            block = {name: own[None, first : first + BLOCK_WORDS] for name, own in inputs.items()}
            parts.append(self._graph.step(block, [voice.state])["readings"][0])
        return np.concatenate(parts)
