"""Forecast who will hold a conversation's floor over the next two seconds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from floorcast.errors import FloorcastError

if TYPE_CHECKING:
    from pathlib import Path

    from floorcast.runtime.model import Model
    from floorcast.runtime.policy import Policy

__all__ = ["FloorcastError", "Policy", "load"]


def __getattr__(name: str) -> type[Policy]:
    if name != "Policy":
        raise AttributeError(f"module 'floorcast' has no attribute {name!r}")
    from floorcast.runtime.policy import Policy

    return Policy


def load(folder: str | Path | None = None, *, threads: int = 1) -> Model:
    """The bundled model, or the one exported to `folder`. One model serves many streams."""
    from floorcast.runtime.model import Model  # keeps `floorcast --help` quick

    return Model(folder, threads=threads)
