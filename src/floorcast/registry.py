"""The parts that users pick by name, found without importing any of them.

A part is a file in a folder of its kind, and its name is the file's, with `-` for `_`. The core has
its folders in `CORE`. A study, `voice` and `voice/train` each have theirs under the kind's name. A
file whose name starts with `_` is no part.
"""

import importlib
from pathlib import Path
from typing import Any, Literal

from floorcast.errors import FloorcastError

Kind = Literal["readers", "features", "branches", "tasks", "recipes", "stages", "reports", "bases"]
ROOT = Path(__file__).parent
CORE: dict[Kind, str] = {
    "readers": "corpora/readers",  # defines `Options` and `prepare`
    "features": "features",  # defines `Extractor`
    "branches": "models/branches",  # defines `Branch`
    "tasks": "training/tasks",  # defines `Task`
    "recipes": "training/recipes",  # a TOML file
    "stages": "runtime/stages",  # defines `Stage`
    "reports": "report/studies",  # defines `Study`
    "bases": "models/bases",  # says which features a base network reads
}
_registered: dict[tuple[Kind, str], Any] = {}


def register(kind: Kind, name: str, part: Any) -> None:
    """Add a part from outside: a recipe's path, or an object that holds what a module would."""
    if name in _built_in(kind):
        raise FloorcastError(f"{name} is already the name of one of floorcast's {kind}")
    _registered[kind, name] = part


def names(kind: Kind) -> list[str]:
    return sorted([*_built_in(kind), *(name for of, name in _registered if of == kind)])


def find(kind: Kind, name: str) -> Any:
    """The part's module, or a recipe's path."""
    if (kind, name) in _registered:
        return _registered[kind, name]
    path = _built_in(kind).get(name)
    if path is None:
        raise FloorcastError(f"unknown kind {name!r}; choose from {', '.join(names(kind))}")
    if kind == "recipes":
        return path
    return importlib.import_module(".".join(path.relative_to(ROOT.parent).with_suffix("").parts))


def _built_in(kind: Kind) -> dict[str, Path]:
    homes = [*ROOT.glob("studies/*"), ROOT / "voice", ROOT / "voice/train"]
    folders = [ROOT / CORE[kind], *(home / kind for home in homes)]
    pattern = "[!_.]*.toml" if kind == "recipes" else "[!_.]*.py"
    return {path.stem.replace("_", "-"): path for at in folders for path in at.glob(pattern)}
