"""The rendered corpus on which the oracle screen and the visible-speaker estimator are checked.

The scene is `render`'s default, and was fixed before any training: others at 0 dB against babble,
a reverberation time of 0.6 s, and a fifth of their speech out of view.
"""

from pathlib import Path

from benchmarks._common import CACHE, DATA, data
from floorcast.corpora.render import Options, render
from floorcast.store.prepare import prepare
from floorcast.store.store import INDEX, Store
from floorcast.training.extract import extract

SECONDS = {"train": 210.0, "select": 660.0, "test": 240.0}  # of each session
QUICK_SECONDS = {"train": 25.0, "select": 125.0, "test": 25.0}


def rendered_corpus(quick: bool = False) -> Path:
    """Rendered once."""
    folder = CACHE / ("rendered-quick" if quick else "rendered") / "corpus"
    if not folder.is_dir():
        data("faces")
        seconds = QUICK_SECONDS if quick else SECONDS
        lengths = dict.fromkeys([1, 2, 3], seconds["test"]) | {12: seconds["select"]}
        options = Options(
            data=DATA, seconds=seconds["train"], lengths=lengths, height=360, sample_rate=16_000
        )
        render(folder, options)
    return folder


def rendered_store(quick: bool = False) -> Store:
    """Sealed, with `logmel` and `sidecar`."""
    corpus = rendered_corpus(quick)
    path = corpus.with_name("store")
    if not (path / INDEX).exists() or "label_check" not in Store(path).facts:
        prepare("easycom", corpus, path)
        prepare("egospeak", corpus, path)
    for feature in ("logmel", "sidecar"):
        extract(path, feature)
    return Store(path)
