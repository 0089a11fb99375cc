"""Chromium, kept to loopback. `make browser` builds the book and then runs this folder."""

import os
import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

NAMES = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]


@dataclass
class Tab:
    """A page, and what went wrong in it."""

    page: Page
    outside_requests: list[str] = field(default_factory=list)
    failed_requests: list[str] = field(default_factory=list)
    script_errors: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._block)
        self.page.on("response", self._note_failure)
        self.page.on("pageerror", lambda error: self.script_errors.append(str(error)))

    def _block(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    def _note_failure(self, response):
        if response.status >= 400:
            self.failed_requests.append(response.url)


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.exit("Install Chromium, or set CHROMIUM to the path of the program.", returncode=1)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield Tab(context.new_page())
