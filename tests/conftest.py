import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from floorcast.cli import main
from floorcast.report.results import Results
from tests.report.runs import make_run, make_store

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def data():
    """The folder of real data. Tests that need it skip where it is absent."""
    folder = Path(os.environ.get("FLOORCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set FLOORCAST_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command in this process, and check that it succeeds."""

    def run(*arguments, ok=True):
        capsys.readouterr()
        result = Result(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert (result.code == 0) == ok, result.err
        return result

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail, and return its one line."""

    def run(*arguments):
        lines = [line for line in cli(*arguments, ok=False).err.splitlines() if line.strip()]
        assert lines[-1].startswith("floorcast: ")
        assert sum(line.startswith("floorcast: ") for line in lines) == 1
        return lines[-1]

    return run


@pytest.fixture
def results(tmp_path):
    """The results of a run whose conditions have given skills."""
    store = make_store(tmp_path / "skills-store")
    return lambda skills, **settings: Results(make_run(tmp_path / "run", store, skills, **settings))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A tab that must end with no script error, no dialog and nothing fetched."""
    context, faults = browser.new_context(viewport={"width": 1200, "height": 800}), []
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    local = ("file:", "data:", "blob:")
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield tab
    context.close()
    assert not faults
