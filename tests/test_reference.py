"""docs/reference.md against the code, the other pages and the examples."""

import ast
import importlib
import re
import textwrap
from pathlib import Path

import click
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_and_options_exist(page):
    text = page.read_text().replace("\\\n", " ")
    text = re.sub(r".*(--plugin|one-talk).*", "", text)  # test_extending runs these
    for line in re.findall(r"(?:^    |`|&& )floorcast ([a-z][^`#&|\n]*)", text, re.M):
        words, command = line.split(), commands
        while isinstance(command, click.Group) and words and words[0][0].islower():
            command = command.get_command(None, words.pop(0))
            assert command, line
        options = {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        assert set(re.findall(r"(?<= )--[\w-]+", line)) <= options, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
