import shutil

import pytest

from tests.report.runs import make_store


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("report") / "store")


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
