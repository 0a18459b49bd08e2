"""docs/reference.md against the code, the other pages and the examples."""

import ast
import importlib
import re
import textwrap
from pathlib import Path

import pytest

from floorcast import registry
from floorcast.cli import floorcast as commands

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/reference.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def rows(heading):
    section = REFERENCE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in re.findall(r"^\| .*", section, re.M)[1:]]


def names(cell):
    return re.findall(r"`(.+?)`", cell)


PYTHON = {(names(row[0])[0], name) for row in rows("Python") for name in names(row[1])}


def test_it_lists_every_command():
    listed = [names(row[0])[0] for row in rows("Commands")]
    assert sorted(listed) == sorted(commands.list_commands(None))


@pytest.mark.parametrize("kind", ["readers", "features", "branches", "bases", "recipes"])
def test_it_lists_every_built_in_part(kind):
    listed = [name for row in rows("Built-in parts") if row[0] == kind for name in names(row[1])]
    assert sorted(listed) == registry.names(kind)


def test_its_python_names_can_be_imported():
    for module, name in PYTHON:
        if not hasattr(importlib.import_module(module), name):
            importlib.import_module(f"{module}.{name}")


def test_pages_and_examples_import_only_what_it_lists():
    programs = [path.read_text() for path in ROOT.glob("examples/*.py")]
    for page in PAGES:
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
        programs += map(textwrap.dedent, blocks)
    imported = {
        (node.module, alias.name)
        for program in programs
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("floorcast")
        for alias in node.names
    }
    assert imported - PYTHON == set()
