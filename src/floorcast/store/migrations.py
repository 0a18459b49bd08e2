"""Read a run of an earlier format as one of today's, with the meaning that it had.

This happens in memory. A stored file is never rewritten, so a frozen run's hashes stay valid.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

Index = dict[str, Any]  # the content of run.json


def migrate_run(index: Index) -> Index:
    index = copy.deepcopy(index)
    while (version := index["format_version"]) in RUN_STEPS:
        RUN_STEPS[version](index)
        index["format_version"] = version + 1
    return index


def _from_1(index: Index) -> None:
    recipe = index["recipe"]
    recipe.setdefault("base_job", "")
    for branch in _branches(recipe):
        if branch.get("gets") == "delayed":  # in format 1, who is visible was late too
            branch["gets"] = "time-shifted"


def _branches(recipe: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Every branch's table: the shared ones, then each condition's changes to them."""
    for settings in (recipe, *recipe["conditions"].values()):
        branches = (settings.get("model") or {}).get("branches") or {}
        yield from (branch for branch in branches.values() if isinstance(branch, dict))


RUN_STEPS: dict[int, Callable[[Index], None]] = {1: _from_1}  # each to the next format, in place
