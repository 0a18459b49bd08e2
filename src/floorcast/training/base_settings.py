"""Fill in a base's inputs and sizes from its weights, and refuse features that do not fit them."""

from pathlib import Path
from typing import Any

import torch

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.models.bases._base import BaseOptions, make_base
from floorcast.models.bases.miniroad import sizes_of
from floorcast.models.checkpoints import load_checkpoint, load_strictly
from floorcast.models.inputs import stored_features
from floorcast.settings import merge
from floorcast.store.recipe import Recipe
from floorcast.store.runs import INDEX, Run, earlier_run
from floorcast.store.store import Feature, Store
from floorcast.training.base_job import named_jobs, with_base_job
from floorcast.training.frozen_base import BASE_FILE, Weights, starting_weights


def with_base_settings(recipe: Recipe, store: Store, output: Path | None = None) -> Recipe:
    """The recipe with its `[model.base]` complete, and `base` as an absolute path."""
    recipe = with_base_job(recipe)
    table = recipe.model_dump(mode="json")
    if recipe.base:
        table["base"] = str(Path(recipe.base).resolve())
    bases = {name: recipe.base_settings(name) for name in recipe.conditions}
    if all(base is None for base in bases.values()):
        if recipe.base_job:
            raise FloorcastError("this recipe has no `model.base`, so --base cannot name a job")
        return Recipe.parse(table, "recipe")
    weights = _weights(recipe, output) if recipe.base else None
    earlier = earlier_run(recipe)
    for name, base in bases.items():
        if base is None:
            continue
        if weights is None:
            found = {"inputs": base.get("inputs") or _egospeak().default_inputs(store)}
        else:
            found = _from_weights(base, weights, recipe, earlier, store)
        # Shared where the recipe shares its base, so that the resolved recipe reads as written.
        own = "base" in recipe.conditions[name].get("model", {}) and "inputs" in base
        shared = "base" in table.get("model", {}) and not own
        holder = table if shared else table["conditions"][name]
        holder["model"] = merge(holder["model"], {"base": found})
    if earlier:
        seen = {*earlier.recipe.seen_in_training, *earlier.recipe.train_on}
        table["seen_in_training"] = sorted(seen, reverse=True)
    return Recipe.parse(table, "recipe")


def _egospeak() -> Any:
    return registry.find("inputs", "egospeak")


def _weights(recipe: Recipe, output: Path | None) -> Weights:
    """A run that has begun keeps the base that it took."""
    if output and (output / INDEX).is_file() and (output / BASE_FILE).is_file():
        begun, base = Run(output).recipe, str(Path(recipe.base).resolve())
        if (begun.base, begun.base_job) == (base, recipe.base_job):
            return load_checkpoint(output / BASE_FILE)
    return starting_weights(recipe)


def _from_weights(
    base: dict[str, Any],
    weights: Weights,
    recipe: Recipe,
    earlier: Run | None,
    store: Store,
) -> dict[str, Any]:
    source = recipe.base
    if earlier:
        theirs = (
            earlier.recipe.base_settings(named_jobs(earlier, recipe.base_job)[0].condition) or {}
        )
        if theirs.get("kind", "miniroad") != "miniroad":  # whose sizes do not show in its weights
            inputs = _inputs_of_run(earlier, recipe.base_job, base.get("inputs", []), store)
            own = {k: v for k, v in theirs.items() if k not in ("train", "rate_factor", "dropout")}
            return own | {"inputs": inputs}
    width, sizes = sizes_of(weights, source)
    asked = BaseOptions.parse({"inputs": []} | sizes | base, "model.base")
    if earlier:
        inputs = _inputs_of_run(earlier, recipe.base_job, asked.inputs, store)
    else:
        inputs = _egospeak().inputs_of_checkpoint(source, width, asked.inputs, store)
    with torch.device("meta"):
        network = make_base(asked.model_copy(update={"inputs": ["all"]}), {"all": (width,)})
    load_strictly(network, {name: tensor.to("meta") for name, tensor in weights.items()}, source)
    return {"inputs": inputs, **sizes}


def _inputs_of_run(earlier: Run, job: str, asked: list[str], store: Store) -> list[str]:
    condition = named_jobs(earlier, job)[0].condition
    trained_on = earlier.recipe.task_settings(condition)["model"]["base"]["inputs"]
    if asked and asked != trained_on:
        raise FloorcastError(
            f"the base of {earlier.path} belongs to {', '.join(trained_on)}, not {', '.join(asked)}"
        )
    for name in sorted(stored_features(trained_on)):
        if not _same_extractor(store.feature(name), earlier.features[name]):
            made = earlier.features[name]
            raise FloorcastError(
                f"the base of {earlier.path} was trained on another {name} than this store's: "
                f"one {made.origin} with {made.options | made.identity}"
            )
    return trained_on


def _same_extractor(one: Feature, other: Feature) -> bool:
    """A model is known by its weights' hash, whatever folder it was loaded from."""
    first, second = (
        (f.kind, f.identity, f.options | ({"model": ""} if "weights" in f.identity else {}))
        for f in (one, other)
    )
    return first == second
