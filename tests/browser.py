"""Headless Chromium, for the tests of the report and of the service's page."""

import os
import shutil
from contextlib import contextmanager

import pytest

WIDTHS = {"desktop": 1280, "phone": 360}
MARKUP = ("<img src=x onerror=alert(1)>", "</script><b>$x^{$</b>", "=1+1 & " + "long" * 30)


@contextmanager
def chromium_page():
    """A page that fails the test on a script's error, a dialog or a request to another place."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=path), []
        page = browser.new_page()
        page.set_default_timeout(120_000)  # the machine may be busy with other tests
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        own = ("file:", "data:", "blob:", "http://127.0.0.1:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
        browser.close()
    assert not faults


def check_layout(page):
    """At each width, nothing sticks out sideways and every picture in view has loaded."""
    for width in WIDTHS.values():
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        widths = page.evaluate(
            """Promise.all([...document.querySelectorAll("img[src], canvas")].map(
                one => one.decode ? one.decode().then(() => one.naturalWidth) : one.width))"""
        )
        assert min(widths) > 0
