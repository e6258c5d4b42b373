"""The page, in the system's Chromium."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.trainer import samples
from trainer.api.model import load
from trainer.apps.explorer.app import create_app
from trainer.apps.explorer.options import ExploreOptions

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NAME = "<script>alert(2)</script>"
VIEW = "section:not([hidden])"

pytestmark = pytest.mark.skipif(
    not CHROMIUM and "CI" not in os.environ, reason="Chromium is not installed"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No name resolves, so the page is offline whatever the machine is.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline])


@contextlib.contextmanager
def visiting(browser, address):
    """Fails on a script error, a dialog, or a request to anywhere else."""
    faults, requests = [], []
    # Without the browser's own guard, so that markup would run if the page let it in.
    with browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(results(page)).to_have_count(20)
        yield page
    assert not faults
    assert all(url.startswith(address) for url in requests)


@pytest.fixture
def words(browser):
    """Served by the command itself."""
    command = [sys.executable, "-m", "trainer", "explore", samples.text_model(), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            with visiting(browser, address) as page:
                yield page
        finally:
            server.send_signal(signal.SIGINT)
        assert b"Traceback" not in server.stderr.read()


@pytest.fixture
def table(browser, tmp_path):
    """Served from this process, which has TensorFlow loaded already."""
    (tmp_path / "names.tsv").write_text(f"id\tname\nitem1\tBjork\nitem2\t{NAME}\n")
    model = load(samples.table_model())
    model.specification.options["note"] = samples.MARKUP
    app = create_app(model, ExploreOptions(names=str(tmp_path / "names.tsv")))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        with visiting(browser, address) as page:
            yield page
        server.should_exit = True
        thread.join()


def results(page):
    return page.locator(f"{VIEW} li.result bdi")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer(page, view, *texts):
    """From inside a field, go to the view with this number, and fill in its form."""
    page.evaluate("document.activeElement.blur()")
    press(page, str(view), "/")
    for text in texts:
        page.keyboard.insert_text(text)
        press(page, "Enter")


def test_words_by_keyboard(words):
    page, model = words, load(samples.text_model())
    page.keyboard.type("kin")
    expect(page.locator("[role=option]")).to_have_text(["king", "kingdom"])
    press(page, "ArrowDown", "ArrowDown", "Enter")
    nearest = [key for key, _ in model.similar("kingdom", top=20)]
    expect(results(page)).to_have_text(nearest)
    expect(page.locator(".chance .number")).to_have_text(f"{1 - model.chance():.3f}")
    expect(page.locator(f"{VIEW} svg title")).to_have_text(["kingdom", *nearest])

    press(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator(f"{VIEW} h2").first).to_have_text(f"Nearest to {nearest[0]}")
    page.go_back()
    expect(results(page)).to_have_text(nearest)

    answer(page, 1, "kign")
    expect(page.locator(f"{VIEW} [role=status]")).to_contain_text("Did you mean:king")
    press(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator(f"{VIEW} h2").first).to_have_text("Nearest to king")

    answer(page, 2, "man", "king", "woman")
    expect(results(page).first).to_have_text("queen")
    page.reload()
    expect(results(page).first).to_have_text("queen")

    press(page, "Escape", "4")
    epochs = ["Epoch 1: 3", "Epoch 2: 2", "Epoch 3: 1.5"]
    expect(page.locator(f"{VIEW} circle title")).to_have_text(epochs)
    expect(page.locator("dt:text-is('skewness') + dd")).to_have_text("-0.1")


def test_a_table_with_names_and_markup(table):
    page, model = table, load(samples.table_model())
    names = {"item1": "Bjork", "item2": NAME}
    expect(page.locator(f"{VIEW} h2").first).to_have_text(f"Nearest to {samples.MARKUP}")
    expect(page.locator(f"{VIEW} svg .marked text")).to_have_text(samples.MARKUP)
    page.keyboard.insert_text("alert")
    expect(page.locator("[role=option] bdi")).to_have_text([samples.MARKUP, NAME])

    answer(page, 1, "<img src=y onerror=alert(3)>")
    expect(page.locator(f"{VIEW} [role=status]")).to_contain_text("<img src=y onerror=alert(3)>")

    answer(page, 3, "7", NAME)
    expect(page.locator(f"{VIEW} h2").first).to_have_text(f"7 with {NAME}")
    chance = model.predict("7", "item2")["prob_nonzero"][0]
    expect(page.locator(f"{VIEW} dd").nth(1)).to_have_text(f"{100 * chance:.3g}%")
    expect(page.locator(f"{VIEW} rect").first).to_be_visible()

    answer(page, 4, "007")
    best = [names.get(key, key) for key, _ in model.recommend("007", 20)]
    expect(results(page)).to_have_text(best)

    press(page, "Escape", "Escape", "5")
    expect(page.locator("dt:text-is('note') + dd")).to_have_text(samples.MARKUP)
    expect(page.locator(f"{VIEW} polyline")).to_have_count(2)
    expect(page.locator("main img, main script")).to_have_count(0)
