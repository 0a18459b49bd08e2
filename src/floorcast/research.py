"""The research commands as functions: docs/papers.md. Each is imported when it is first used."""

import importlib
from typing import Any

_HOMES = {
    "render": ("corpora.render", "render"),
    "prepare": ("store.prepare", "prepare"),
    "extract": ("training.extract", "extract"),
    "run": ("training.runner", "run_recipe"),
    "freeze": ("store.seal", "freeze"),
    "test": ("training.runner", "score_test"),
    "export": ("training.export", "export"),
    "import_forecasts": ("training.importing", "import_forecasts"),
    "compare": ("report.comparison", "compare"),
    "write_report": ("report.run_page", "write_report"),
    "write_paper": ("report.paper", "write_paper"),
    "study": ("studies.reproduction.pipelines.easycom", "study"),
    "Results": ("report.results", "Results"),
    "Run": ("store.runs", "Run"),
    "Store": ("store.store", "Store"),
    "Workers": ("training.jobs", "Workers"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'floorcast.research' has no attribute {name!r}")
    module, own = _HOMES[name]
    return getattr(importlib.import_module(f"floorcast.{module}"), own)


def __dir__() -> list[str]:
    return list(_HOMES)
