"""A real Chromium, in which any script error or outside request fails the test."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.quick import skip_if_quick

DESKTOP = {"width": 1200, "height": 800}
PHONE = {"width": 390, "height": 780}


@contextmanager
def chromium():
    """A module's fixture can share this, since starting it costs more than most tests."""
    skip_if_quick()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def page_in(browser, url, locale="en-US", viewport=DESKTOP):
    """Each page has storage of its own, so it starts signed out."""
    with browser.new_context(locale=locale, viewport=viewport) as context:
        context.set_default_timeout(90_000)  # the machine may be busy
        # Chromium can miss a request while interception is turned on or off, so it is always on.
        context.route("about:never", lambda route: route.fallback())
        page, faults = context.new_page(), []
        origin = "/".join(url.split("/")[:3])
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))
        page.goto(url)
        yield page
        assert not faults


@contextmanager
def page_at(url, locale="en-US", viewport=DESKTOP):
    with chromium() as browser, page_in(browser, url, locale, viewport) as page:
        yield page


def screenshot(page, name):
    """Set SCREENSHOTS to a folder to look at them. `page` may be Firefox's tab too."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
