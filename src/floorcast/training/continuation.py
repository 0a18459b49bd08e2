"""A condition with `start_from` continues a condition of the run that is given as the base."""

from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.settings import merge
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run
from floorcast.store.store import Store
from floorcast.training.base_job import with_base_job

INHERITED = {"seeds", "modes", "train_on", "hold_out_calibration", "scoring"}


def with_earlier_settings(recipe: Recipe, store: Store) -> Recipe:
    """What the recipe leaves unsaid is as it was in the earlier run."""
    own = {name: recipe.task_settings(name) for name in recipe.conditions}
    own = {name: settings for name, settings in own.items() if settings.get("start_from")}
    if not own:
        return recipe
    recipe = with_base_job(recipe)
    if not recipe.base or not Path(recipe.base).is_dir():
        raise FloorcastError(
            f"{next(iter(own))} continues an earlier run; give its folder as --base"
        )
    if recipe.base_job:
        raise FloorcastError(
            f"{next(iter(own))} names the job that it continues, in `start_from`; give --base "
            f"{recipe.base} alone, and choose with --set only=... and --set seeds=..."
        )
    run = Run(recipe.base)
    table = recipe.model_dump(mode="json")
    table |= run.recipe.model_dump(mode="json", include=INHERITED - recipe.model_fields_set)
    for name, settings in own.items():
        for seed in table["seeds"]:
            run.checkpoint(Job(settings["start_from"], seed))
        before = run.recipe.task_settings(settings["start_from"])
        table["conditions"][name] = merged = merge(before, settings)
        if _trained_part(before) not in ("none", _trained_part(merged)):
            raise FloorcastError(f"{name} would freeze a part of the base that {run.path} trained")
    for name in run.features:
        if store.feature(name).key != run.features[name].key:
            raise FloorcastError(
                f"the store's {name} ({store.feature(name).origin}) is not the one that {run.path} "
                f"was trained on ({run.features[name].origin}, {run.features[name].options}); "
                "give that `extract` command again"
            )
    return Recipe.parse(table, "recipe")


def _trained_part(settings: dict[str, Any]) -> str:
    return settings["model"].get("base", {}).get("train", "all")
