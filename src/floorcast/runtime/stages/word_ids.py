"""Each side's newest words in each row, hashed: [rows, 2, WORDS_PER_ROW], the newest first."""

from collections.abc import Sequence

import numpy as np

from floorcast.frontend.words import WORDS_PER_ROW, ids_in
from floorcast.runtime.stages._base import SIDES, BaseStage, Batch


class Stage(BaseStage):
    order, needed_for = 30, "words.ids"

    def step(self, batch: Batch, states: Sequence[object]) -> None:
        ids = batch.arrays["words.ids"] = np.zeros((*batch.shape, 2, WORDS_PER_ROW), np.int32)
        for index, rows in enumerate(batch.rows):
            known: dict[tuple[int, int], list[int]] = {}
            for row, side, text in rows.words:
                known.setdefault((row - rows.first, SIDES.index(side)), []).extend(ids_in(text))
            for (row, at), own in known.items():
                for place, one in enumerate(own[: -WORDS_PER_ROW - 1 : -1]):
                    ids[index, row, at, place] = one
