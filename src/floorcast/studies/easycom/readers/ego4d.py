"""EgoSpeak's released features and targets for Ego4D, with the clip lists of its code."""

from pathlib import Path

import numpy as np
from pydantic import Field

from floorcast.corpora.recording import Corpus, Recording, Split, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json
from floorcast.settings import Settings, digest
from floorcast.studies.easycom.released import FOLDERS, TARGETS, read_array, read_feature
from floorcast.studies.easycom.sessions import find_root
from floorcast.timeline.rows import BACKGROUND, CLASSES, OTHERS, WEARER

PUBLIC = True  # its recordings have the same names in every store
SELECT_EVERY = 10
ONE_HOT = "These arrays do not show overlap, so yield is unavailable."


class Options(Settings):
    lists: Path = Field(description="EgoSpeak's MiniROAD/data_info/data_info.json.")
    entry: str = Field("EGO4DSHUFFLE", description="Its entry [default: EGO4DSHUFFLE].")


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    root, splits = find_root(source, "EGO4D", TARGETS), _splits(options)
    classes, mixed = {}, 0
    for name in splits:
        targets = read_array(path := root / TARGETS / f"{name}.npy")
        if targets.shape[1] != len(CLASSES) or not np.isin(targets, (0, 1)).all():
            raise FloorcastError(f"{path}: expected three columns of 0 and 1")
        own = np.where(targets[:, WEARER], WEARER, np.where(targets[:, OTHERS], OTHERS, BACKGROUND))
        classes[name], mixed = own.astype(np.int8), mixed + int((targets.sum(axis=1) != 1).sum())
    views = [View("wearer", "group", ("wearer",))]
    recordings = [
        Recording(
            name,
            split,
            len(classes[name]),
            views,
            None,
            calibration=split == "select",
            arrays={"classes": classes[name]},
        )
        for name, split in splits.items()
    ]
    features = {name: read_feature(root, folder, classes) for name, folder in FOLDERS.items()}
    not_one_hot = f"{mixed:,} rows are not one-hot. There the wearer wins, unlike in EgoSpeak."
    return Corpus(
        "ego4d", recordings, {"caveats": [ONE_HOT] + [not_one_hot] * bool(mixed)}, features
    )


def _splits(options: Options) -> dict[str, Split]:
    """EgoSpeak has no validation clips, so a tenth of its training clips become `select`."""
    try:
        entry = read_json(options.lists)[options.entry]
        train, test = (set(map(str, entry[f"{part}_session_set"])) for part in ("train", "test"))
    except (KeyError, TypeError):
        raise FloorcastError(f"{options.lists} has no lists of clips for {options.entry}") from None
    for name in sorted(train & test):
        raise FloorcastError(f"{options.lists} has {name} in both train and test")
    select = set(sorted(train, key=digest)[1::SELECT_EVERY])
    return {
        name: "test" if name in test else "select" if name in select else "train"
        for name in sorted(train | test)
    }
