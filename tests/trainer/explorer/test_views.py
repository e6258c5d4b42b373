"""Every view of every kind of model: by keyboard on a desktop, and by pointer on a phone."""

import re

import pytest
from playwright.sync_api import expect

import trainer
from tests.trainer import drift, shop, tables
from tests.trainer.explorer import browsing
from tests.trainer.explorer.browsing import VIEW, answered, barriers

UNEXPLAINED = re.compile(r"undefined|NaN|null|false(?! alarm)|\blmf\b|μ|\bmeet|Context|\.\.\d")


def of_text():
    model = drift.model()
    count = trainer.load_counts(drift.counts_path()).to_scipy()[*model.rows.find(["iron", "zinc"])]
    sentence = "apple pear bank plum"
    return model, {
        "Neighbours": (["iron"], [model.similar("iron")[0][0], "uses"]),
        "Analogy": (["iron", "zinc", "apple"], [model.analogy("iron", "zinc", "apple")[0][0]]),
        "Pair": (["iron", "zinc"], [f"The data had {count:.4g}", "9 times in 10"]),
        "Texts": (
            ["iron and zincs", "gold tin"],
            [f"{model.similarity('iron and zincs', 'gold tin'):.3f}", "guessed from its spelling"],
        ),
        "Search": ([], ["--documents FILE"]),
        "Change": (["mouse"], ["It stands out", "Its path through the periods", "1900 to 2000"]),
        "Senses": (["bank", sentence], ["sense 2", model.senses("bank", sentence).message]),
        "Quality": ([], ["Train with --holdout"]),
        "Training": ([], ["Uses of its words", "counts"]),
    }


def of_a_log():
    model = shop.run().model
    bought = shop.before().query("customer == 'c2'").groupby("product")["quantity"].sum()
    key, _ = model.recommend("c3")[0]
    return model, {
        "Neighbours": ([shop.title_of("p8")], ["Nearest to Garden thing, no. 8", "× customer"]),
        "Analogy": (["p8", "p12", "p9"], ["as Kitchen thing, no. 9 is to"]),
        "Pair": (["c2", bought.idxmax()], [f"had {bought.max()} (quantity)", "days after"]),
        "Recommend": (["c3"], [shop.title_of(key), "goes with", "by quantity"]),
        "Basket": (["p10"], ["Recommended for this basket", "“Toys thing, no. 10”"]),
        "Audience": (["p10"], [model.audience("p10", new=True)[0][0], "chance of the pair"]),
        "Quality": ([], [model.evaluate(baselines=True)["verdict"], "Do its intervals hold?"]),
        "Training": ([], ["log.csv", "trend, repeats", "Last event"]),
    }


def of_real_values():
    """With a posterior, and a held-out test."""
    model, drawn = tables.times_run().model, tables.times()
    median = model.predict("r399", "c0")["median"][0]
    return model, {
        "Neighbours": (["c7"], ["±"]),
        "Analogy": (["c1", "c2", "c3"], ["c1 is to c2"]),
        "Pair": (
            ["r399", "c0"],
            [f"about {median:.4g}", f"The data had {drawn.values[399, 0]:.4g}"],
        ),
        "Recommend": (["r3"], ["r3 has already"]),
        "Audience": (["c3"], ["The audience of c3"]),
        "Quality": ([], ["inside its 90% interval", "tenth 10"]),
        "Training": ([], ["measurements", "Uncertainty of each vector"]),
    }


def tour(browser, kind, screen, check):
    model, views = kind()
    ask = browsing.by_keyboard if screen == "desktop" else browsing.by_mouse
    with browsing.serving(model) as address, browsing.visiting(browser, address, screen) as page:
        assert page.get_by_role("tab").all_inner_texts() == list(views)
        for title, (typed, shown) in views.items():
            ask(page, title, *typed)
            for text in shown:
                expect(answered(page)).to_contain_text(text)
            expect(page.locator("body")).not_to_contain_text(UNEXPLAINED, use_inner_text=True)
            expect(page).to_have_title(re.compile(f"{title} · model$"))
            expect(page.locator(f"{VIEW} .picture:not(:has(svg))")).to_have_count(0)
            assert not check(page), title


@pytest.mark.parametrize("screen", browsing.SCREENS)
@pytest.mark.parametrize("kind", [of_text, of_a_log, of_real_values])
def test_in_chromium_without_barriers(browser, kind, screen):
    tour(browser, kind, screen, barriers)


@pytest.mark.parametrize(("kind", "screen"), [(of_text, "desktop"), (of_a_log, "phone")])
def test_in_firefox(playwright, kind, screen):
    with browsing.launch(playwright, "firefox") as firefox:
        too_wide = "document.documentElement.scrollWidth > innerWidth"
        tour(firefox, kind, screen, lambda page: page.evaluate(too_wide))


def test_a_basket_grows_by_its_recommendations_and_shrinks_again(browser):
    with browsing.serving(shop.run().model) as address, browsing.visiting(browser, address) as page:
        browsing.by_mouse(page, "Basket", "p10")
        items = page.locator(".basket bdi")
        expect(items).to_have_text([shop.title_of("p10")])
        added = (first := browsing.results(page, 1).first).inner_text()
        first.click()
        expect(items).to_have_text([shop.title_of("p10"), added])
        page.get_by_label(f"Remove {shop.title_of('p10')}").click()
        expect(items).to_have_text([added])
        page.goto(f"{page.url}&item=gone")
        expect(page.locator(browsing.STATUS)).to_contain_text("“gone” is not in the model")
        browsing.by_mouse(page, "Basket", "p9")
        expect(items).to_have_text([added, shop.title_of("p9")])
        expect(page.locator(browsing.STATUS)).to_be_empty()
