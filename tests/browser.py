"""Headless Chromium, for tests of pages."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread, so hold it for one module at most."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("no Chromium is on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visiting(browser, address, width=1100, height=900):
    """The page of a file or URL. Leaving it fails on any console error, dialog, or request to elsewhere."""
    url = address.resolve().as_uri() if isinstance(address, Path) else address
    page, faults = browser.new_page(viewport={"width": width, "height": height}), []

    def admit(route):
        if route.request.url.startswith(url):
            route.continue_()
        else:
            faults.append(f"a request for {route.request.url}")
            route.abort()

    page.route("**/*", admit)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on("dialog", lambda dialog: (faults.append(f"a dialog: {dialog.message}"), dialog.dismiss()))
    page.set_default_timeout(120_000)
    try:
        page.goto(url)
        yield page
    finally:
        page.close()
        assert not faults, faults


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def plotted(page, caption):
    """The traces that plotly has drawn under this caption, as (x, y) by name."""
    plot = page.locator("figure", has=page.locator("figcaption", has_text=caption)).first.locator(".plot")
    plot.scroll_into_view_if_needed()
    plot.locator(".main-svg").first.wait_for()
    page.wait_for_function("plot => plot.drawnFrom === plot.dataset.figure", arg=plot.element_handle())
    traces = plot.evaluate("plot => plot.data.map(each => [each.name ?? '', [...each.x], [...each.y]])")
    return {name: (x, y) for name, x, y in traces}
