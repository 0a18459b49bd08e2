"""Read a recipe from its TOML file, and have its task validate each condition."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.settings import merge
from floorcast.store.recipe import Recipe

if TYPE_CHECKING:  # scoring a run needs no torch
    from floorcast.training.task import BaseTask, TaskOptions


def load_recipe(name: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a file. `only = [...]` keeps just those conditions."""
    table = merge(_read(name, Path(), ()), changes or {})
    conditions = table.get("conditions", {})
    if (only := table.pop("only", None)) is not None:
        only = only.split(",") if isinstance(only, str) else only
        for condition in set(only) - set(conditions):
            raise FloorcastError(f"{name}: no condition {condition} in {', '.join(conditions)}")
        table["conditions"] = {key: value for key, value in conditions.items() if key in only}
        pairs = table.get("comparisons", [])
        table["comparisons"] = [pair for pair in pairs if set(pair) <= set(only)]
    recipe = Recipe.parse(table, name)
    if len(set(recipe.seeds)) < len(recipe.seeds):
        raise FloorcastError(f"{name}: a seed is given twice")
    for condition in {c for pair in recipe.comparisons for c in pair} - set(recipe.conditions):
        raise FloorcastError(f"{name}: comparisons name {condition}, which is not a condition")
    return recipe


def _read(name: str | Path, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """`extends = "NAME"` lays a recipe over another."""
    path, known = folder / name, registry.names("recipes")
    if not path.is_file():
        if str(name) not in known:
            choices = ", ".join(known)
            raise FloorcastError(f"{name} is neither a file nor a built-in recipe ({choices})")
        path = registry.find("recipes", str(name))
    if path.resolve() in children:
        raise FloorcastError(f"{path} extends itself")
    try:
        table = tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise FloorcastError(f"{path}: not TOML: {error}") from None
    if "extends" not in table:
        return table
    parent = _read(str(table.pop("extends")), path.parent, (*children, path.resolve()))
    return merge(parent, table)


def plugin_hashes(recipe: Recipe) -> dict[str, str]:
    """Of the branches and bases that are plug-ins. A feature's is in its key."""
    used: set[tuple[registry.Kind, str]] = set()
    for name in recipe.conditions if recipe.forecasts and not recipe.imported else ():
        branches = recipe.task_settings(name)["model"].get("branches", {})
        used |= {("branches", table.get("kind", own)) for own, table in branches.items()}
        used.add(("bases", (recipe.base_settings(name) or {}).get("kind", "miniroad")))
    hashes = {f"{kind}/{name}": registry.plugin_code(kind, name) for kind, name in sorted(used)}
    return {part: code for part, code in hashes.items() if code}


def task_class(recipe: Recipe) -> "type[BaseTask]":
    if recipe.imported:
        raise FloorcastError("a run of imported forecasts has no model to train or export")
    return registry.find("tasks", recipe.task).Task


def condition_options(recipe: Recipe, name: object) -> "dict[str, TaskOptions]":
    options = task_class(recipe).Options
    return {c: options.parse(recipe.task_settings(c), f"{name}, {c}") for c in recipe.conditions}
