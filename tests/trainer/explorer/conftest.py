import pytest
from playwright.sync_api import sync_playwright

from tests.trainer.explorer.browsing import launch


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright, "chromium")
