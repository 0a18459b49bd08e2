"""A recipe is a TOML file: shared settings, and conditions that each change some of them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, StringConstraints

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.settings import Settings, merge

ConditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w+-]*$")]


class Recipe(Settings):
    """The keys below belong to the whole run. All others are the task's, and it validates them."""

    model_config = ConfigDict(extra="allow")

    description: str = ""
    task: str = "forecast"
    study: str = ""  # which study's table and rules the report applies
    seeds: list[NonNegativeInt] = Field([0], min_length=1)
    conditions: dict[ConditionName, dict[str, Any]] = Field({"model": {}}, min_length=1)
    comparisons: list[tuple[str, str]] = []  # paired differences, first minus second
    base: str = ""  # a checkpoint, or an earlier run
    base_job: str = ""  # which job of that run: CONDITION or CONDITION:SEED
    modes: list[Literal["group", "pair"]] = ["group", "pair"]  # which views are used
    train_on: list[Literal["train", "select"]] = ["train"]
    seen_in_training: list[Literal["train", "select"]] = []  # by a base that was trained elsewhere
    hold_out_calibration: bool = False
    scoring: dict[str, Any] = {}  # see `floorcast.training.scoring`

    def task_settings(self, condition: str) -> dict[str, Any]:
        return merge(self.model_extra or {}, self.conditions[condition])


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
