"""A real Chromium, in which any script error or outside request fails the test."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.quick import skip_if_quick


@contextmanager
def page_at(url, locale="en-US"):
    skip_if_quick()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(locale=locale, viewport={"width": 1200, "height": 800})
        faults = []
        origin = "/".join(url.split("/")[:3])
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))
        page.goto(url)
        yield page
        assert not faults


def screenshot(page, name):
    """Set SCREENSHOTS to a folder to look at them."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
