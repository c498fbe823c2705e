"""Real Chromium. These tests skip without it, or without the VOSviewer build."""

from importlib.util import find_spec

import pytest

from benchmarks.harness.browser import chromium, find_chromium
from gpusos.maps.explorer import write_page
from tests.maps.browser.explorer import Explorer
from tests.maps.browser.samples import islands


def require(present, what):
    if not present:
        pytest.skip(f"there is no {what}")


# Not for the session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    require(find_spec("playwright"), "playwright")
    require(find_chromium(), "chromium on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a page. Whatever a test does there, it must make no request and log no error."""
    explorers = []

    def opened(file, **device):
        explorers.append(Explorer(browser, file, **device))
        return explorers[-1]

    yield opened
    for explorer in explorers:
        explorer.page.close()
        assert explorer.requests == []
        assert explorer.errors == []


@pytest.fixture
def explore(visit, tmp_path):
    def opened(atlas=None, **device):
        write_page(atlas or islands(), tmp_path / "map.html")
        return visit(tmp_path / "map.html", **device)

    return opened
