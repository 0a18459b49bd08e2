"""Rendered data, tiny models and short training, for the same steps."""

from pathlib import Path
from typing import Any

from floorcast.corpora.render import Options, render
from floorcast.formats.files import atomic
from floorcast.store.locks import clear_drafts
from floorcast.studies.omni.thinker.random_weights import save_random_thinker
from floorcast.studies.reproduction.steps import BASE, STUDIES, TRAINED_BASE

SECONDS = dict.fromkeys([1, 4, 5, 12], 24.0)  # the other sessions are shorter
QUICK = {"scoring": {"resamples": 100}}
SHORT = QUICK | {"seeds": [0], "training": {"epochs": 1}}


def make_rehearsal(folder: Path) -> dict[str, dict[str, Any]]:
    """Render `folder/corpus` if it is not there, and give each step's settings."""
    if not (folder / "corpus").exists():
        clear_drafts(folder)
        render(
            folder / "corpus", Options(seconds=4, lengths=SECONDS, height=144, sample_rate=16_000)
        )
    if not (folder / "thinker").exists():
        with atomic(folder / "thinker") as draft:
            save_random_thinker(draft)
    return dict.fromkeys(STUDIES, SHORT) | {
        "omni": {"model": str(folder.resolve() / "thinker"), "width": 56, "height": 56},
        "speaker-estimator": {"training": {"epochs": 1}},
        TRAINED_BASE: SHORT | {"model": {"base": {"embedding": 32, "hidden": 16}}},
        BASE: QUICK,
    }
