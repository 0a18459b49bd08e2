"""All that a plug-in needs: docs/extending.md. Those for networks need the `train` extra."""

import importlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from floorcast import registry
from floorcast.corpora.recording import (
    Clip,
    Corpus,
    ImportedFeature,
    Recording,
    View,
    speaker_views,
)
from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.transcripts import read_ctm, read_rttm
from floorcast.settings import Settings
from floorcast.timeline.rows import Span, Word

__all__ = [
    "BaseExtractor",
    "Clip",
    "Corpus",
    "FloorcastError",
    "ImportedFeature",
    "Recording",
    "Settings",
    "Span",
    "View",
    "Word",
    "base",
    "branch",
    "corpus",
    "feature",
    "read_ctm",
    "read_rttm",
    "recipe",
    "speaker_views",
]
_WITH_TORCH = {
    "BaseBranch": "floorcast.models.branches._base",
    "BranchOptions": "floorcast.models.branches._base",
    "BaseNetwork": "floorcast.models.bases._base",
    "BaseOptions": "floorcast.models.bases._base",
    "check_causal": "floorcast.training.causality",
}
T = TypeVar("T")


def __getattr__(name: str) -> Any:
    if name not in _WITH_TORCH:
        raise AttributeError(f"module 'floorcast.extend' has no attribute {name!r}")
    return getattr(importlib.import_module(_WITH_TORCH[name]), name)


def corpus(name: str, options: type[Settings] = Settings) -> Callable[[T], T]:
    """For a function `(source, options, existing) -> Corpus`: `floorcast prepare NAME`."""
    return _adding("readers", name, "prepare", Options=options)


def feature(name: str) -> Callable[[T], T]:
    """For a subclass of `BaseExtractor`: `floorcast extract STORE NAME`."""
    return _adding("features", name, "Extractor")


def branch(name: str) -> Callable[[T], T]:
    """For a subclass of `BaseBranch`: a recipe's `[model.branches.NAME]`."""
    return _adding("branches", name, "Branch")


def base(name: str) -> Callable[[T], T]:
    """For a subclass of `BaseNetwork`: a recipe's `model.base.kind`."""
    return _adding("bases", name, "Base")


def recipe(name: str, path: str | Path) -> None:
    """A TOML file, relative to the plug-in: `floorcast run NAME`."""
    caller = inspect.stack(0)[1].frame.f_globals
    registry.register(
        "recipes", name, Path(caller.get("__file__", "")).parent.resolve() / path, caller
    )


def _adding(kind: registry.Kind, name: str, role: str, **more: Any) -> Callable[[T], T]:
    def add(part: T) -> T:
        module = SimpleNamespace(**{role: part}, **more, __doc__=part.__doc__)
        registry.register(kind, name, module, inspect.stack(0)[1].frame.f_globals)
        return part

    return add
