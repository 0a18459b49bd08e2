"""The bundled model's forecasts for annotated conversations, and the figures that are compared."""

import dataclasses
import functools
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks._common import Size, ami_store
from floorcast.corpora.recording import Recording, View
from floorcast.formats.files import file_digest
from floorcast.metrics.baselines import Persistence
from floorcast.metrics.evaluate import evaluate
from floorcast.runtime.conversation import Conversation
from floorcast.runtime.manifest import BUNDLED, FORECASTER
from floorcast.runtime.model import Model
from floorcast.runtime.stages._base import SIDES
from floorcast.store.ledger import open_test
from floorcast.store.store import Store
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Labels
from floorcast.voice.completeness import FOLDS
from floorcast.voice.stages.turn_end import FUSION
from floorcast.voice.train.turn_end import fold_model

DENSE = {
    "mean_map": ("map", "mean"),
    "onset_ap": ("onset_ap", "mean"),
    "offset_ap": ("offset_ap", "mean"),
}
HEADLINE = DENSE | {
    name: (name, "")
    for kind in ("entry", "yield")
    for name in (f"false_{kind}_at_50", f"false_{kind}_at_80")
}
ROUNDING = 0.05  # of the released figures, which the benchmarks must not fall behind
DEVELOPMENT = "AMI's select and test are development sets: they chose the model's design."


CALL_SETS = ("calls", "bank")


@functools.cache
def model_without(call: str) -> Model:
    """The bundled model or, for a call that its turn-end model trained on, the fold without it."""
    folds = np.load(BUNDLED / FOLDS)
    if call not in folds:
        return Model()
    fusion, readout = np.split(folds[call], [len(FUSION)])
    with tempfile.TemporaryDirectory() as folder:
        return Model(fold_model(BUNDLED, Path(folder, "model"), readout, fusion))


def ami_test_store(benchmark: str) -> Store:
    """The store unsealed, which its ledger records as a look."""
    return open_test(ami_store(), f"benchmarks {benchmark}", file_digest(BUNDLED / FORECASTER))


def views_of(recordings: Iterable[Recording], mode: str) -> list[tuple[Recording, View]]:
    return [(r, view) for r in recordings for view in r.views if view.mode == mode]


def pooled_view(recording: Recording, view: View) -> tuple[Recording, View]:
    """With one name for each side, which is all that sound, a stream or the GRU is given."""

    def side(speaker: str) -> str:
        return SIDES[speaker not in view.wearer]

    speech = [span._replace(speaker=side(span.speaker)) for span in recording.speech or []]
    words = [word._replace(speaker=side(word.speaker)) for word in recording.words]
    return dataclasses.replace(recording, speech=speech, words=words), view._replace(
        wearer=SIDES[:1]
    )


def forecast_view(model: Model, recording: Recording, view: View, words: bool = True) -> Forecast:
    spoken = recording.words if words else []
    path, wearer = Path(recording.name), set(view.wearer)
    return model.predict(
        Conversation(path, wearer, view.mode, spoken, recording.rows, spans=recording.speech)
    )


def headline(labels: Sequence[Labels], forecasts: Sequence[Forecast]) -> dict[str, float]:
    values = evaluate(labels, forecasts)
    return {name: round(values[key], 2) for name, key in HEADLINE.items()}


def ami_persistence(mode: str, size: Size) -> Persistence:
    store = ami_store()
    meetings = map(store.recording, store.names("train")[:: 10 if size.quick else 1])
    return Persistence.fit(recording.labels(view) for recording, view in views_of(meetings, mode))
