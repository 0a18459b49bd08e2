"""The parts that users pick by name, found without importing any of them.

A part is a file in a folder of its kind, and its name is the file's, with `-` for `_`. The core has
its folders in `CORE`. A study, `voice` and `voice/train` each have theirs under the kind's name. A
file whose name starts with `_` is no part.
"""

import importlib
from pathlib import Path
from typing import Any, Literal

from floorcast.errors import FloorcastError

Kind = Literal[
    "readers",
    "features",
    "branches",
    "bases",
    "tasks",
    "recipes",
    "stages",
    "reports",
    "inputs",
    "pipelines",
]
ROOT = Path(__file__).parent
CORE: dict[Kind, str] = {
    "readers": "corpora/readers",  # defines `Options` and `prepare`
    "features": "features",  # defines `Extractor`
    "branches": "models/branches",  # defines `Branch`
    "bases": "models/bases",  # defines `Base`
    "tasks": "training/tasks",  # defines `Task`
    "recipes": "training/recipes",  # a TOML file
    "stages": "runtime/stages",  # defines `Stage`
    "reports": "report/studies",  # defines `Study`
    "inputs": "models/inputs",  # says which features a base reads
    "pipelines": "training/pipelines",  # defines `study`
}


def register(kind: Kind, name: str, part: Any, defined: Any) -> None:
    """Add a plug-in: a recipe's path, or an object that holds what a module would."""
    from floorcast import plugins

    if name in _built_in(kind):
        raise FloorcastError(f"{name} is already the name of one of floorcast's {kind}")
    plugins.add(kind, name, part, defined)


def names(kind: Kind) -> list[str]:
    from floorcast import plugins  # here, as it would slow every command's start

    added = [name for of, name in plugins.registered if of == kind]
    return sorted({*_built_in(kind), *added, *plugins.entry_points(kind)})


def plugin_code(kind: Kind, name: str) -> str | None:
    """The hash of a plug-in's code. A built-in part has none."""
    from floorcast import plugins

    plugin = None if name in _built_in(kind) else plugins.find(kind, name)
    return plugin.code if plugin else None


def find(kind: Kind, name: str) -> Any:
    """The part's module, or a recipe's path."""
    path = _built_in(kind).get(name)
    if path is None:
        from floorcast import plugins

        if plugin := plugins.find(kind, name):
            return plugin.part
        advice = ", or name your own's file with --plugin" * (kind in plugins.GROUPS)
        raise FloorcastError(f"unknown kind {name!r}; choose from {', '.join(names(kind))}{advice}")
    if kind == "recipes":
        return path
    return importlib.import_module(".".join(path.relative_to(ROOT.parent).with_suffix("").parts))


def _built_in(kind: Kind) -> dict[str, Path]:
    homes = [*ROOT.glob("studies/*"), ROOT / "voice", ROOT / "voice/train"]
    folders = [ROOT / CORE[kind], *(home / kind for home in homes)]
    pattern = "[!_.]*.toml" if kind == "recipes" else "[!_.]*.py"
    return {path.stem.replace("_", "-"): path for at in folders for path in at.glob(pattern)}
