"""Parts from the user's own code: files that they name, and installed packages' entry points."""

import functools
import importlib.util
import modulefinder
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from floorcast.errors import FloorcastError
from floorcast.formats.files import file_digest
from floorcast.settings import digest

GROUPS = {"readers": "corpora"} | {
    kind: kind for kind in ("features", "branches", "bases", "recipes")
}


class Plugin(NamedTuple):
    part: Any  # what a built-in part's module would be
    file: Path | None  # for workers to load; None where they can find it by its entry point
    code: str  # a hash


registered: dict[tuple[str, str], Plugin] = {}


def add(kind: str, name: str, part: Any, defined: Any) -> None:
    """`defined` is the globals of the module that adds it."""
    if "__file__" not in defined:
        raise FloorcastError(f"define {name} in a file, so that runs can record its code")
    file, package = Path(defined["__file__"]).resolve(), defined.get("__package__")
    if package:
        files = sorted(file.parents[package.count(".")].rglob("*.py"))
    else:  # with the files beside it that it imports
        finder = modulefinder.ModuleFinder([str(file.parent)])
        finder.run_script(str(file))
        files = sorted(Path(m.__file__) for m in finder.modules.values() if m.__file__)  # type: ignore[attr-defined]
    code = digest([file_digest(own) for own in [*files, *[part] * isinstance(part, Path)]])
    installed = name in entry_points(kind)
    registered[kind, name] = Plugin(part, None if installed else file, code)


def load_file(path: Path) -> None:
    path = path.resolve()
    if path in files():
        return
    spec = importlib.util.spec_from_file_location(f"floorcast_plugin_{digest(path)}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise FloorcastError(f"the plug-in {path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    _run(str(path), functools.partial(spec.loader.exec_module, module))


@functools.cache
def entry_points(kind: str) -> dict[str, metadata.EntryPoint]:
    found = metadata.entry_points(group=f"floorcast.{GROUPS[kind]}") if kind in GROUPS else ()
    return {entry.name: entry for entry in found}


def find(kind: str, name: str) -> Plugin | None:
    """An entry point is imported only here, when its part is asked for."""
    if (kind, name) not in registered and (entry := entry_points(kind).get(name)):
        _run(f"{name} ({entry.value})", entry.load)
        if (kind, name) not in registered:
            raise FloorcastError(f"the plug-in {entry.value} does not add {name}")
    return registered.get((kind, name))


def _run(name: str, load: Callable[[], object]) -> None:
    before = dict(registered)
    try:
        load()
    except (Exception, SystemExit) as error:
        registered.clear()
        registered.update(before)
        cause = f"{type(error).__name__}: {error}"
        raise FloorcastError(f"the plug-in {name} failed to load ({cause})") from error


def files() -> list[Path]:
    return list(dict.fromkeys(plugin.file for plugin in registered.values() if plugin.file))


def call_with(needed: Sequence[Path], work: Callable[..., Any], *arguments: Any) -> Any:
    """In a worker."""
    for path in needed:
        load_file(path)
    return work(*arguments)
