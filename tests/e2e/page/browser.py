"""Chromium at a phone's size."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.e2e.page.old_safari import REMOVE_WHAT_IT_LACKS
from tests.support.waiting import PATIENCE_SECONDS

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
_ELSEWHERE = ("google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", *_ELSEWHERE))), None)
    assert path, "there is no Chromium. `.ci/setup test` installs it."
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser:
        yield browser


@contextmanager
def phone(browser, site, **options):
    """A fresh, old device. It must end with no script error, no breach of the policy, and no call to another host."""
    faults = []
    with browser.new_context(**PHONE | options) as device:
        device.add_init_script(REMOVE_WHAT_IT_LACKS)
        page = device.new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        yield page
    assert faults == []


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
