"""The oracle: who among the visible people spoke, from the transcript.

    visible    [rows, slots]       the slot holds a person at this row's cutoff
    activity   [rows, slots, 10]   that person spoke at lag 0 (this row) to 9

Each row's slots are sorted by their own content, so their order says nothing of ID or seat. A
recording with several views has a view axis after the rows. In a corpus with no face boxes,
everyone is visible.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Recording
from floorcast.features._base import BaseExtractor
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.easycom.join import require_label_check
from floorcast.studies.oracle.visible_people import visible_people


class Options(Settings):
    slots: int = Field(6, ge=1, le=64)  # with more people, those who spoke last are kept


class Extractor(BaseExtractor):
    Options = Options
    oracle = True

    def identity(self, store: Store) -> dict[str, Any]:
        require_label_check(store)
        return {}

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        views = [visible_people(recording, view, self.options.slots) for view in recording.views]
        if len(views) == 1:
            yield views[0]
        else:
            yield {name: np.stack([view[name] for view in views], axis=1) for name in views[0]}
