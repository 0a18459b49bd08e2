"""Validated settings and their hashes."""

import hashlib
import json
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pydantic

from floorcast.errors import FloorcastError


class Settings(pydantic.BaseModel):
    """Read-only, and a misspelt key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: object) -> Self:
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            if isinstance(own := first.get("ctx", {}).get("error"), FloorcastError):
                key, cause = "", str(own)  # from a nested table, which has named the place
            raise FloorcastError(": ".join(filter(None, [str(where), key, cause]))) from None

    def changed(self, changes: Mapping[str, Any], where: object) -> Self:
        return self.parse(self.model_dump(exclude_unset=True) | dict(changes), where)


def merge(shared: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`shared` with `changes` laid over it, table by table. `false` removes a table."""
    merged = dict(shared)
    for key, value in changes.items():
        if isinstance(merged.get(key), Mapping) and isinstance(value, Mapping):
            merged[key] = merge(merged[key], value)
        elif isinstance(merged.get(key), Mapping) and value is False:
            del merged[key]
        else:
            merged[key] = value
    return merged


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`. A value is TOML, or else plain text."""
    parsed: dict[str, Any] = {}
    for assignment in assignments:
        keys, equals, text = assignment.partition("=")
        if not equals:
            raise FloorcastError(f"{assignment}: expected KEY=VALUE")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        *tables, last = keys.strip().split(".")
        table = parsed
        for key in tables:
            if not isinstance(table.get(key), dict):
                table[key] = {}
            table = table[key]
        table[last] = value
    return parsed


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
