"""Cross-validation folds by recording, and a store as one fold sees it."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.settings import Settings
from floorcast.store.store import Store

Role = tuple[str, bool]  # a recording's split, and whether thresholds are fitted on it
PLAIN_TRAINING: Role = ("train", False)


class Fold(Settings):
    held_out: list[str]
    stand_ins: dict[str, Role] = {}  # training recordings that take held-out ones' roles

    def arrange(self, store: Store, held_out_as: str) -> Store:
        return with_split(_with_roles(store, self.stand_ins), self.held_out, held_out_as)


def plan_folds(store: Store, count: int) -> list[Fold]:
    """Each recording outside `test` is held out once.

    Neighbours in name order stay together, as they are often of the same people.
    """
    names = sorted(n for n, entry in store.entries.items() if entry.split != "test" and entry.rows)
    if not 2 <= count <= len(names):
        raise FloorcastError(
            f"--folds must be from 2 to {len(names)}, the store's recordings outside test"
        )
    roles = {name: (store.entries[name].split, store.entries[name].calibration) for name in names}
    folds: list[Fold] = []
    for part in np.array_split(np.arange(len(names)), count):
        first, past = part[0], part[-1] + 1
        rest = names[past:] + names[:first]
        fold = Fold(held_out=names[first:past], stand_ins=_stand_ins(roles, rest))
        arranged = fold.arrange(store, "test")
        for split in ("train", "select", "calibration"):
            if store.names(split) and not arranged.names(split):
                raise FloorcastError(
                    f"with {count} folds, fold {len(folds) + 1} has no recording left for {split}; "
                    "give more folds or more recordings"
                )
        folds.append(fold)
    return folds


def with_split(store: Store, names: Iterable[str], split: str) -> Store:
    """The store with these recordings in `split` alone. Nothing is written."""
    return _with_roles(store, dict.fromkeys(names, (split, False)))


def _stand_ins(roles: Mapping[str, Role], rest: list[str]) -> dict[str, Role]:
    """Keep the store's shares of select and calibration recordings, and one to train on."""
    left = Counter(roles[name] for name in rest)
    stand_ins: dict[str, Role] = {}
    spare = [name for name in rest if roles[name] == PLAIN_TRAINING]
    if not left["train", True]:
        spare = spare[:-1]
    for role, count in sorted(Counter(roles.values()).items()):
        if role != PLAIN_TRAINING:
            lacking = max(0, max(1, round(count * len(rest) / len(roles))) - left[role])
            stand_ins |= dict.fromkeys(spare[:lacking], role)
            spare = spare[lacking:]
    return stand_ins


def _with_roles(store: Store, roles: Mapping[str, Role]) -> Store:
    arranged = copy.copy(store)
    arranged.entries = dict(store.entries)
    for name, (split, calibration) in roles.items():
        if name not in store.entries or store.entries[name].split == "test":
            raise FloorcastError(f"{store.path} no longer has {name} outside its test split")
        arranged.entries[name] = store.entries[name]._replace(split=split, calibration=calibration)
    return arranged
