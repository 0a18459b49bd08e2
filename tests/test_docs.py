"""What the manual tells users to type or to open exists."""

import re
from pathlib import Path

import click
import pytest

from floorcast.cli import floorcast as commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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
