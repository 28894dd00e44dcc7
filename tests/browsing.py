"""A real browser, which reports anything that a page should not do."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

NASTY = "<img src=x onerror=alert(1)>&amp;\"'{{7*7}}"
CUT_OFF = (
    "[...document.querySelectorAll('.card')].filter(x => x.scrollWidth > x.clientWidth).length"
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("it needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def watched_tab(browser, own="file:", **options):
    """Fail if the page logs, raises, opens a dialog, or loads from anywhere but `own`."""
    tab, surprises = browser.new_page(**options), []
    tab.on("request", lambda r: r.url.startswith((own, "data:")) or surprises.append(r))
    for event in ("console", "dialog", "pageerror"):
        tab.on(event, lambda what: surprises.append(what))
    try:
        yield tab
    finally:
        tab.close()
    assert not surprises
