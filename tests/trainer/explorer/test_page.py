"""How the page behaves, whatever the view."""

import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.trainer import samples
from tests.trainer.explorer.browsing import (
    STATUS,
    TITLE,
    VIEW,
    barriers,
    by_keyboard,
    by_mouse,
    press,
    results,
    serving,
    visiting,
)
from trainer import load
from trainer.config import Config

NAME = "<script>alert(2)</script>"


@pytest.fixture(scope="module")
def address():
    """Served by the command itself."""
    command = [sys.executable, "-m", "trainer", "explore", samples.text_model(), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            assert url.startswith("http://127.0.0.1:")
            yield url
        finally:
            server.send_signal(signal.SIGINT)
        assert b"Traceback" not in server.stderr.read()


@pytest.fixture
def page(browser, address):
    with visiting(browser, address) as visited:
        yield visited


def test_completions_follow_the_combobox_pattern(page):
    field, options = page.get_by_role("combobox", name="Nearest to"), page.locator("[role=option]")
    page.keyboard.type("kin")
    expect(options).to_have_text(["king", "kingdom"])
    press(page, "ArrowUp")
    expect(field).to_have_attribute("aria-activedescendant", options.last.get_attribute("id"))
    assert not barriers(page)
    press(page, "Escape")
    expect(field).to_have_attribute("aria-expanded", "false")
    expect(field).to_be_focused()
    press(page, "ArrowDown")
    expect(options).to_have_count(2)
    press(page, "ArrowDown", "Tab")
    expect(field).to_have_value("king")
    expect(options).to_have_count(0)
    expect(page.get_by_label("How many")).to_be_focused()
    press(page, "Escape")
    expect(page.get_by_role("tab", name="Neighbours")).to_be_focused()


def test_late_completions_keep_what_the_arrows_chose(page):
    options, held = page.locator("[role=option] bdi"), []
    page.route("**/api/complete?text=kin&*", lambda route: held.append(route))
    page.keyboard.type("ki")
    expect(options).to_have_text(["king", "kingdom"])
    with page.expect_request("**/api/complete?text=kin&*"):
        page.keyboard.type("n")
    press(page, "ArrowDown", "ArrowDown")
    matches = [{"key": key, "name": key} for key in ("kingdom", "king")]
    while not held:  # The route hears of a request a moment after the page does.
        page.wait_for_timeout(10)
    held[0].fulfill(json={"matches": matches})
    expect(options).to_have_text(["kingdom", "king"])
    press(page, "Enter")
    expect(page.locator(TITLE).first).to_have_text("Nearest to kingdom")


def test_words_by_keyboard(page):
    model = load(samples.text_model())
    page.keyboard.type("kin")
    expect(page.locator("[role=option]")).to_have_count(2)
    press(page, "ArrowDown", "ArrowDown", "Enter")
    nearest = [key for key, _ in model.similar("kingdom", top=20)]
    expect(results(page)).to_have_text(nearest)
    expect(page.locator(".chance .number")).to_have_text(f"{1 - model.chance():.3f}")
    expect(page.locator(f"{VIEW} svg a text")).to_have_text(["kingdom", *nearest])

    press(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator(TITLE).first).to_have_text(f"Nearest to {nearest[0]}")
    page.go_back()
    expect(results(page)).to_have_text(nearest)

    by_keyboard(page, "Neighbours", "kign")
    expect(page.locator(STATUS)).to_contain_text("Did you mean:king")
    press(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator(TITLE).first).to_have_text("Nearest to king")

    by_keyboard(page, "Training")
    epochs = ["Epoch 1: 3", "Epoch 2: 2", "Epoch 3: 1.5"]
    expect(page.locator(f"{VIEW} circle title")).to_have_text(epochs)
    expect(page.locator("dt:text-is('Skewness') + dd")).to_have_text("-0.1")


def test_a_question_outlives_another_tab_and_a_reload(page):
    by_mouse(page, "Analogy", "man", "king", "woman")
    by_mouse(page, "Pair")
    page.reload()
    by_mouse(page, "Analogy")
    expect(results(page).first).to_have_text("queen")
    assert "a=man" in page.url
    by_mouse(page, "Training")
    page.go_back()
    page.reload()
    expect(results(page).first).to_have_text("queen")


def test_a_link_edited_by_hand_gets_a_message_and_the_form(page, address):
    page.goto(f"{address}#neighbours?key=king&top=lots")
    expect(page.locator(STATUS)).to_have_text("“How many” cannot be “lots”, so it is “20”.")
    expect(results(page)).to_have_count(20)
    page.goto(f"{address}#analogy?a=man")
    expect(page.get_by_role("combobox", name="A", exact=True)).to_have_value("man")
    page.goto(f"{address}#nothing")
    expect(page.locator(TITLE).first).to_have_text("Nearest to king")


def test_on_a_phone_nothing_covers_the_button_and_a_link_leads_to_the_top(browser, address):
    with visiting(browser, address, "phone") as page:
        page.keyboard.type("w")
        expect(page.locator("[role=option]")).to_have_count(8)
        lower, button = (
            page.locator(f"{VIEW} {x}").bounding_box() for x in ("[role=listbox]", "form > button")
        )
        assert lower["y"] + lower["height"] <= button["y"]
        press(page, "Escape")
        dots, labels = (page.locator(f"{VIEW} svg a {x}") for x in ("circle", "text"))
        assert dots.count() == labels.count() > 10
        name = labels.last.text_content()
        labels.last.click()
        expect(page.locator(TITLE).first).to_have_text(f"Nearest to {name}")
        expect(page.locator(TITLE).first).to_be_in_viewport()


def test_a_table_with_names_and_markup(browser, tmp_path):
    (tmp_path / "names.tsv").write_text(f"id\tname\nitem1\tBjork\nitem2\t{NAME}\nitem3\titem4\n")
    names = {"item1": "Bjork", "item2": NAME, "item3": "item4"}
    model = load(samples.table_model())
    markup = Config({"note": samples.MARKUP, "headings": {"row": samples.MARKUP}})
    model = samples.respecified(model, config=model.config | markup)
    with serving(model, names=str(tmp_path / "names.tsv")) as url, visiting(browser, url) as page:
        expect(page.locator(TITLE).first).to_have_text(f"Nearest to {samples.MARKUP}")
        expect(page.locator(f"{VIEW} svg .marked text")).to_have_text(samples.MARKUP)
        page.keyboard.insert_text("alert")
        expect(page.locator("[role=option] bdi")).to_have_text([samples.MARKUP, NAME])

        by_keyboard(page, "Neighbours", "<img src=y onerror=alert(3)>")
        expect(page.locator(STATUS)).to_contain_text("<img src=y onerror=alert(3)>")
        by_keyboard(page, "Neighbours", "item4")
        assert "key=item3" in page.url  # a name goes before an identifier

        by_keyboard(page, "Recommend", "7")
        best = [key for key, _ in model.recommend("7", 20)]
        expect(results(page)).to_have_text([names.get(key, key) for key in best])
        results(page).first.click()
        chance = model.predict("7", best[0])["prob_nonzero"][0]
        expect(page.locator(f"{VIEW} strong").nth(1)).to_contain_text(
            f"{min(100 * chance, 99.9):.3g}%"
        )
        expect(page.locator(VIEW)).to_contain_text("The data had none.")
        expect(page.locator(f"{VIEW} rect").first).to_be_visible()

        by_keyboard(page, "Training")
        expect(page.locator("dt:text-is('note') + dd")).to_have_text(samples.MARKUP)
        expect(page.locator(f"{VIEW} polyline")).to_have_count(2)
        expect(page.locator("header p img, main img, main script")).to_have_count(0)
