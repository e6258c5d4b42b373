"""Serves models from this process, and visits them in the system's browsers."""

import contextlib
import os
import shutil
import socket
import sys
import threading
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect

from tests.trainer.explorer.client import app_of

VIEW = "section:not([hidden])"
STATUS, TITLE = f"{VIEW} > [role=status]", f"{VIEW} h2"
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 667}}
_AXE = Path(sys.prefix, "axe.min.js")

expect.set_options(timeout=30_000)


def require(found, reason):
    """CI has everything, so there a missing tool is a failure."""
    if not found:
        (pytest.fail if "CI" in os.environ else pytest.skip)(reason)
    return found


def launch(playwright, name):
    """No name resolves in either, so the page is offline whatever the machine is."""
    if name == "firefox":
        path = Path(sys.prefix, "firefox/bin/firefox")
        if not path.exists():
            pytest.skip("Firefox is not installed: `make firefox` needs micromamba")
        return playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=path,
            firefox_user_prefs={"network.dns.disabled": True},
        )
    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "No Chromium")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=[offline])


@contextlib.contextmanager
def serving(model, **options):
    config = uvicorn.Config(app_of(model, **options), log_level="warning")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def visiting(browser, address, screen="desktop"):
    """Fails on a script error, a dialog, or a request to anywhere else."""
    faults, requests = [], []
    # Without the browser's own guard, so that markup would run if the page let it in.
    unguarded = {"bypass_csp": True} if browser.browser_type.name == "chromium" else {}
    with browser.new_context(viewport=SCREENS[screen], **unguarded) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        answered(page)
        yield page
    assert not faults
    assert all(url.startswith(address) for url in requests)


def results(page, card=0):
    return page.locator(f"{VIEW} .card").nth(card).locator("li.result bdi")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answered(page):
    """The view's text, once no answer is awaited."""
    expect(page.locator(f"{VIEW} .answer:not([aria-busy=true]) .card").first).to_be_visible()
    return page.locator(f"{VIEW} .answer")


def by_keyboard(page, title, *texts):
    """Go to a view by its number, fill in its fields in turn, and ask."""
    page.evaluate("document.activeElement.blur()")
    press(page, str(page.get_by_role("tab").all_inner_texts().index(title) + 1))
    for at, text in enumerate(texts):
        press(page, "Tab" if at else "/")
        page.keyboard.type(text)
    if texts:
        _asking(page, lambda: press(page, "Enter"))


def by_mouse(page, title, *texts):
    page.get_by_role("tab", name=title).click()
    for field, text in zip(page.locator(f"{VIEW} input").all(), texts, strict=False):
        field.fill(text)
    if texts:
        _asking(page, page.locator(f"{VIEW} form > button").click)


def _asking(page, action):
    before = page.evaluate("location.hash")
    action()
    page.wait_for_function("before => location.hash !== before", arg=before)


def barriers(page):
    """What axe-core finds serious, text that is too small, and whatever overflows the screen."""
    if not page.evaluate("'axe' in window"):
        require(_AXE.exists(), "axe-core is not installed: `make axe` needs npm")
        page.evaluate(_AXE.read_text("utf-8"))
    return page.evaluate("""async () => {
        const { violations } = await axe.run({ resultTypes: ["violations"] });
        const grave = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        const small = [...document.querySelectorAll("section:not([hidden]) svg text")]
            .filter((text) => text.getBoundingClientRect().height < 11);
        const cut = [...document.querySelectorAll("section:not([hidden]) .scroll")]
            .filter((table) => table.scrollWidth > table.clientWidth);
        return [
            ...grave.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
            ...small.map((text) => `small: ${text.textContent}`),
            ...cut.map((table) => `cut: ${table.ariaLabel}`),
            ...(document.documentElement.scrollWidth > innerWidth ? ["too wide"] : []),
        ];
    }""")
