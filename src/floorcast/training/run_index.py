"""What run.json holds, for a run and for each of its folds."""

import os
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.store.folds import Fold, plan_folds
from floorcast.store.recipe import Recipe
from floorcast.store.runs import FORMAT_VERSION, Run, earlier_run, fold_path, readable_digest
from floorcast.store.seen import fingerprints, seen_by_base, trained_on, training_names
from floorcast.store.store import Feature, Store
from floorcast.training.provenance import base_digest
from floorcast.training.recipe import plugin_hashes

Index = dict[str, Any]


def run_indexes(
    recipe: Recipe, features: list[str], store_path: Path, output: Path, folds: int | None
) -> dict[Path, Index]:
    """By folder: the run's, then its folds'. A continued run's folds are kept unless given."""
    store, base = Store(store_path), earlier_run(recipe)
    continues = any(recipe.start_from(name) for name in recipe.conditions)
    if folds is None:
        folds = len(base.folds) if base and continues else 0
    plan = plan_folds(store, folds) if folds else []
    paired = _paired_folds(base, store, plan, continues) if base and plan else []
    inherited = seen_by_base(recipe, store)
    shared = {
        "format_version": FORMAT_VERSION,
        "store": str(store.path.resolve()),
        "features": {name: store.feature(name).model_dump(mode="json") for name in features},
        "recordings": readable_digest(store),
        "base": base_digest(recipe.base),
        "plugins": plugin_hashes(recipe),
    }

    def index(path: Path, own: Recipe, arranged: Store, seen: set[str]) -> Index:
        return shared | {
            "store_from_run": os.path.relpath(store.path.resolve(), path.resolve()),
            "recipe": own.model_dump(mode="json"),
            "trained_on": sorted(seen | fingerprints(store, training_names(own, arranged))),
        }

    indexes = {output: index(output, recipe, store, inherited) | {"folds": folds}}
    for at, fold in enumerate(plan):
        # The recipe names what its base saw by split, and a fold's splits are others.
        own = recipe.model_copy(update={"seen_in_training": []})
        path, seen = fold_path(output, at), inherited
        fields: Index = {"fold": fold.model_dump(mode="json")}
        if paired:
            own = own.model_copy(update={"base": str(paired[at].path)})
            seen, fields["base"] = trained_on(paired[at], store), base_digest(own.base)
        indexes[path] = index(path, own, fold.arrange(store, "test"), seen) | fields
    return indexes


def refuse_another_run(run: Run, index: Index) -> None:
    keys = {name: Feature(**feature).key for name, feature in index["features"].items()}
    differs = {
        "another recipe": run.recipe.model_dump(mode="json") != index["recipe"],
        "other features": {name: f.key for name, f in run.features.items()} != keys,
        "other recordings": run.index["recordings"] != index["recordings"],
        "other code in its plug-ins": run.index.get("plugins", {}) != index["plugins"],
        "another base": run.index["base"] != index["base"],
        "other folds": run.index.get("folds", 0) != index.get("folds", 0)
        or run.index.get("fold") != index.get("fold"),
    }
    for what in filter(differs.get, differs):
        raise FloorcastError(f"{run.path} holds a run with {what}; choose another folder")


def _paired_folds(base: Run, store: Store, plan: list[Fold], continues: bool) -> list[Run]:
    """The base's fold for each of these. None, if every fold is to take the whole base."""
    same_store = base.index["recordings"] == readable_digest(store)
    if same_store and [fold.fold for fold in base.folds] == plan:
        return base.folds
    if same_store and base.folds:
        count = len(base.folds)
        raise FloorcastError(f"{base.path} has {count} folds; give --folds {count} to pair them")
    if continues:
        raise FloorcastError(
            f"each fold must continue a fold that held out the same recordings, and {base.path} "
            f"has none; run its recipe on this store with --folds {len(plan)} first"
        )
    return []
