"""The system's Chromium, driven by Playwright, for the explorer's benchmark and its tests."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

DRAWN = "body:not([aria-busy])"  # the explorer, once its first frame is drawn


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    if find_chromium() is None:
        raise SystemExit("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()
