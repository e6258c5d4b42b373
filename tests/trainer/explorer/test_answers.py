"""What the page says is true, and a job can be finished with it."""

import contextlib
import dataclasses
import functools
import itertools
import re
import subprocess
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import tfp_lambert
import trainer
from tests.trainer import drift, journeys, samples, shop, tables
from tests.trainer.explorer import browsing
from tests.trainer.explorer.browsing import (
    STATUS,
    TITLE,
    VIEW,
    answered,
    barriers,
    by_keyboard,
    by_mouse,
    press,
    results,
)
from trainer.counting.cells import make_cells
from trainer.explorer.forecast import as_bins
from trainer.model.record import Strongest
from trainer.model.side import VECTOR_DEVIATIONS

ARTISTS = [
    *["Battles", "The Beatles", "Czesław Śpiewa", "Trentemøller", "JUMBO BAG RED", "Bag, jumbo"],
    *["Green Regency Teacup", "Nirvana", "NIRVANA"],
]


@pytest.fixture(scope="module")
def visit(browser):
    """Opens an address of a model's page. A model has one page for each screen."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def page_of(make_model, screen, **options):
            address = stack.enter_context(browsing.serving(make_model(), **options))
            return address, stack.enter_context(browsing.visiting(browser, address, screen))

        def open_view(make_model, fragment, screen="desktop", **options):
            address, page = page_of(make_model, screen, **options)
            page.goto(f"{address}#{fragment}")
            expect(page.locator(VIEW)).to_have_id(fragment.partition("?")[0])
            page.wait_for_function("!document.querySelector('[aria-busy=true]')")
            return page

        yield open_view


def the_shop():
    return shop.run().model


def sample_text():
    """With phrases, kept case and a posterior. `king` and `man` have the one large count."""
    words = ["the", "man", "Apple", "apple", "king", "New York", *samples.WORDS[11:]]
    factors = samples.text_factors(words, keep_case=True)
    deviations = {VECTOR_DEVIATIONS: np.full_like(factors.rows.vectors, 0.1)}
    rows = dataclasses.replace(
        factors.rows, extras=deviations, noun="word", word_rules=factors.specification.word_rules
    )
    strongest = Strongest(make_cells(np.array([4]), np.array([1]), np.array([1e9])), np.ones(1))
    return trainer.Model.open(dataclasses.replace(factors, rows=rows, strongest=strongest))


def artists():
    model = trainer.load(samples.table_model())
    names = ["", "", "", *ARTISTS, *[""] * (27 - len(ARTISTS))]
    return dataclasses.replace(model, columns=dataclasses.replace(model.columns, names=names))


def figures(page, card=0):
    return page.locator(f"{VIEW} .card").nth(card).locator("li.result .number")


def day(moment):
    return f"{moment.day} {moment:%b %Y}"


# Text


def test_senses_say_when_a_sentence_cannot_decide_and_mark_the_one_that_it_has(visit):
    for sentence, finding in (("apple pear", "lacks the word"), ("bank qqq", "no other known")):
        page = visit(drift.model, f"senses?word=bank&sentence={sentence}")
        expect(answered(page)).to_contain_text(finding)
        expect(answered(page)).not_to_contain_text("In your sentence")
        expect(page.locator(".card.marked")).to_have_count(0)
    page = visit(drift.model, "senses?word=bank&sentence=nile volga bank rhine seine danube")
    marked = page.locator(".card.marked li.result bdi").first.inner_text()
    assert marked in drift.TOPICS["river"]


def test_a_querys_warning_reaches_the_page(visit):
    with mock.patch("trainer.usage.senses.queries.FEWEST_USES", 10**6):
        page = visit(drift.model, "senses?word=dodo")
        answered(page).get_by_role("heading", name="dodo").first.wait_for()
    expect(page.locator(STATUS)).to_contain_text("'dodo' is too rare to judge")


def test_a_words_change_starts_with_its_rank_and_a_typo_keeps_the_list(visit):
    order = [change.word for change in drift.model().change(all=True) if change.rank]
    for word in ("mouse", "w0"):
        page = visit(drift.model, f"change?word={word}")
        rank = f"Number {order.index(word) + 1} of {len(order)} words"
        expect(page.locator(f"{VIEW} strong").first).to_have_text(rank)
        assert ("It stands out" in answered(page).inner_text()) == (word == "mouse")
    expect(answered(page)).to_contain_text("share of false alarms is q")
    expect(answered(page)).to_contain_text("beside it more often in “2000 and later”")
    expect(page.locator(TITLE).first).to_have_text("w0: “2000 and later” against “before 1900”")
    by_keyboard(page, "Change", "muose")
    expect(page.locator(STATUS)).to_contain_text("Did you mean:mouse")
    expect(results(page)).to_have_text(order[:20])


def test_the_page_starts_without_comparing_periods():
    with mock.patch.object(trainer.Model, "change") as change, browsing.serving(drift.model()):
        change.assert_not_called()


def test_on_a_phone_the_answer_is_in_view_and_back_keeps_the_place(visit):
    page = visit(drift.model, "change", "phone")
    link = page.locator(f"{VIEW} li.result a").last
    link.scroll_into_view_if_needed()
    word, place = link.inner_text(), page.evaluate("scrollY")
    link.click()
    expect(page.locator(TITLE).first).to_contain_text(f"{word}: ")
    expect(page.locator(f"{VIEW} strong").first).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == place > 0


@pytest.mark.parametrize("screen", browsing.SCREENS)
def test_no_line_of_a_map_crosses_a_label(visit, screen):
    for fragment in ("change?word=mouse", "neighbours?key=iron&top=50"):
        page = visit(drift.model, fragment, screen)
        expect(page.locator(f"{VIEW} svg a text").first).to_be_visible()
        crossed = page.locator(f"{VIEW} svg").evaluate("""(svg) => {
            const along = (line) => Array.from({ length: line.getTotalLength() }, (_, at) =>
                line.getPointAtLength(at));
            const points = [...svg.querySelectorAll(".arrow, .leader")].flatMap(along);
            const holds = ({ x, y, width, height }, point) => point.x > x + 1
                && point.x < x + width - 1 && point.y > y + 3 && point.y < y + height - 3;
            const labels = [...svg.querySelectorAll("a text")];
            const isCrossed = (label) => points.some(holds.bind(null, label.getBBox()));
            return [points.length > 0, labels.filter(isCrossed).map((label) => label.textContent)];
        }""")
        assert crossed == [True, []]


def test_a_pair_starts_with_the_data_and_says_when_the_model_is_far_off(visit):
    page = visit(sample_text, "pair?row=king&column=man")
    expect(page.locator(f"{VIEW} .card p").first).to_have_text("The data had 1,000,000,000.")
    expect(page.locator(f"{VIEW} .alert")).to_contain_text("far off here: the data had much more")
    expect(answered(visit(sample_text, "pair?row=king&column=the"))).not_to_contain_text("far off")


def test_texts_say_what_is_left_out_guessed_or_cut(visit):
    many = " ".join(f"word{number}" for number in range(70))
    page = visit(sample_text, f"texts?one=New York zzz kings manxqzvvw&other={many}")
    lines = page.locator(f"{VIEW} .card").nth(1).locator("li.result")
    expect(lines).to_have_text(
        [
            re.compile(r"^New York-?0"),
            "zzzunknown, left out",
            re.compile("^kingsguessed from its spelling, like “king”"),
            re.compile("^manxqzvvwa weak guess"),
        ]
    )
    expect(page.locator(f"{VIEW} .alert").first).to_have_text("Unknown, left out: zzz.")
    expect(answered(page)).to_contain_text("10 more words are part of the comparison")


def test_phrases_and_kept_case_are_found_and_a_posterior_is_shown(visit):
    page = visit(sample_text, "neighbours?key=the")
    for typed, key in (("Apple", "Apple"), ("apple", "apple"), (" New York ", "New York")):
        by_keyboard(page, "Neighbours", typed)
        expect(page.locator(TITLE).first).to_have_text(f"Nearest to {key}")
        expect(results(page).first).to_have_text(sample_text().similar(key)[0][0])
    expect(figures(page).first).to_contain_text("±")
    by_keyboard(page, "Neighbours")
    press(page, "/")
    page.keyboard.type("york new")
    expect(page.locator("[role=option]")).to_have_text(["New York"])


def test_search_marks_the_matching_words(visit, tmp_path):
    lines = [
        "the wolf and the bear",
        "",
        f"{samples.MARKUP} plum and Apples",
        "iron " * 300 + "tin",
    ]
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    for screen in browsing.SCREENS:
        page = visit(drift.model, "search", screen, documents=tmp_path / "texts.txt")
        by_keyboard(page, "Search", "plum")
        best = page.locator(".matches li").first
        expect(best).to_have_text(f"Line 3{lines[2]}")
        expect(best.locator("mark")).to_have_text(["plum"])
        by_keyboard(page, "Search", "tin")
        expect(best).to_have_text(re.compile(r"^Line 4… (iron ){15,25}tin$"))
        assert not barriers(page)


# Tables


def test_a_logs_pair_names_its_dates_and_the_tests_count(visit):
    before, after = (
        part.groupby(["customer", "product"])["quantity"].sum()
        for part in (shop.before(), shop.after())
    )
    spans = [
        f"from {day(part['when'].min())} to {day(part['when'].max())}"
        for part in (shop.before(), shop.after())
    ]
    for pair in (
        after.index.difference(before.index)[0],
        after.index.intersection(before.index)[0],
    ):
        page = visit(the_shop, "pair?row={}&column={}".format(*pair))
        expect(answered(page)).to_contain_text(f"{spans[0]}, had {before.get(pair, 'none')}")
        expect(answered(page)).to_contain_text(f"The test, {spans[1]}, had {after[pair]}")


@pytest.mark.parametrize("fragment", ["recommend?row=c3", "audience?column=p8"])
def test_a_list_and_its_pair_give_one_number(visit, fragment):
    page = visit(the_shop, fragment)
    figure = figures(page).first.inner_text()
    results(page).first.click()
    expect(answered(page)).to_contain_text(f"is {figure}.")
    row, column = re.search("row=(.*)&column=(.*)", page.url).groups()
    chance = the_shop().predict(row, column)["prob_nonzero"][0]
    assert float(figure.rstrip("%")) == pytest.approx(100 * chance, rel=0.01)
    expect(answered(page)).not_to_contain_text("core")


def test_an_audience_is_of_those_who_have_not_had_it_unless_asked(visit):
    buyers = set(shop.before().query("product == 'p8'")["customer"])
    page = visit(the_shop, "audience?column=p8&new=true")
    assert not buyers & set(results(page).all_inner_texts())
    expect(answered(page)).to_contain_text(f"{len(buyers)} × customer had it")
    page.locator(f"{VIEW} select").first.select_option("false")
    expect(results(page)).to_have_text([row for row, _ in the_shop().audience("p8", 20)])
    marked = page.locator(f"{VIEW} li:has(.remark) bdi").all_inner_texts()
    assert set(marked) == buyers & set(results(page).all_inner_texts())


def test_reasons_are_personal_first_and_have_no_figures(visit):
    page = visit(the_shop, "recommend?row=c3")
    reasons = page.locator(f"{VIEW} .because").all_inner_texts()
    bought = set(shop.before().query("customer == 'c3'")["title"])
    assert set(re.findall("“(.*?)”", " ".join(reasons))) <= bought
    assert all(re.match("goes with|shares", text) for text in reasons if "“" in text)
    assert not re.search(r"[+-]\d\.\d", " ".join(reasons))
    assert any("“" in text and "popular" in text for text in reasons)

    page = visit(the_shop, "basket?item=p8&where=tags=garden; tags=toys")
    reasons = " ".join(page.locator(f"{VIEW} .because").all_inner_texts())
    assert re.search(f"shares tags: [^“]* with “{shop.title_of('p8')}”", reasons), reasons


def test_filters_and_the_next_item(visit):
    page = visit(the_shop, "basket?item=p8")
    page.get_by_label("Only those with").last.fill("tags=toys")
    press(page, "Enter")
    expect(page).to_have_url(re.compile("where="))
    page.locator(VIEW).get_by_label("Rank for").select_option("true")
    expect(answered(page)).to_contain_text("For the very next one")
    best = the_shop().recommend(basket=["p8"], next=True, where="tags=toys", top=20)
    names = [key if key in shop.UNSOLD else shop.title_of(key) for key, _ in best]
    expect(results(page, 1)).to_have_text(names)
    assert {shop.aisle_of(key) for key, _ in best} == {"toys"}

    page = visit(the_shop, "basket?item=p8&where=tags=tois")
    expect(page.locator(STATUS)).to_contain_text("No product has the tags 'tois'. Did you mean")
    expect(page.locator(".basket bdi")).to_have_count(1)


def test_a_rows_next_items_are_new_unless_repeats_are_asked_for(visit):
    bought = set(shop.before().query("customer == 'c3'")["title"])
    for repeats in (False, True):
        page = visit(the_shop, f"recommend?row=c3&next=true&repeats={str(repeats).lower()}")
        expect(page.locator(f"{VIEW} .note").first).to_have_text(
            re.compile("^For the very next" if repeats else "^What it has not had yet. For the")
        )
        assert bool(bought & set(results(page).all_inner_texts())) == repeats


def test_a_bars_area_is_its_chance(visit):
    bins = as_bins(*np.array([[1, 2, 3, 5], [1, 2, 4, 20], [0.4, 0.3, 0.2, 0.1]]))
    with mock.patch("trainer.explorer.forecast.as_bins", return_value=bins):
        bars = visit(the_shop, "pair?row=c1&column=p9").locator(f"{VIEW} rect")
        expect(bars).to_have_count(4)
    areas = np.array(bars.evaluate_all("x => x.map(x => x.getBBox()).map(x => x.width * x.height)"))
    assert areas / areas.sum() == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.01)


def test_a_model_of_sequences_always_ranks_the_next_item(visit):
    def of_sequences():
        return journeys.sequences_run().model

    page = visit(of_sequences, "basket?item=i5&item=i4")
    expect(results(page, 1).first).to_have_text(journeys.successor("i4"))
    by_mouse(page, "Quality")
    expect(answered(page)).to_contain_text("Markov chainwhat most often followed the last one")


def test_a_basket_and_its_text_outlive_an_unknown_item_and_no_letter_is_lost(visit):
    page = visit(the_shop, "basket")
    items, field = page.locator(".basket bdi"), page.get_by_label("product to add")
    held = []
    page.route("**/api/find?*", lambda route: held.append(route))
    field.focus()
    page.keyboard.type("p8\np12\nteap")
    while len(held) < 2:
        page.wait_for_timeout(10)
    for route in reversed(held):
        route.continue_()
    page.unroute("**/api/find?*")
    expect(items).to_have_text([shop.title_of("p8"), shop.title_of("p12")])

    page.keyboard.type("ot\n")
    expect(page.locator(STATUS)).to_contain_text("The product “teapot” is not in the model.")
    expect(field).to_have_value("teapot")
    expect(items).to_have_count(2)
    by_keyboard(page, "Basket", "p9")
    expect(items).to_have_count(3)
    expect(page.locator(STATUS)).to_be_empty()
    expect(field).to_be_empty()


def test_after_a_click_on_a_tab_digits_go_into_its_field(visit):
    page = visit(the_shop, "training")
    page.get_by_role("tab", name="Recommend").click()
    page.keyboard.type("2")
    expect(page.get_by_label("For the customer")).to_have_value("2")


def test_a_suggestion_replaces_only_the_unknown_key(visit):
    page = visit(the_shop, "pair?row=p12&column=p12")
    expect(page.locator(STATUS)).to_contain_text("The customer “p12” is not in the model.")
    page.locator(f"{STATUS} a", has_text=re.compile("^c12$")).click()
    expect(page.locator(TITLE).first).to_have_text(f"c12 with {shop.title_of('p12')}")
    expect(page).to_have_title(f"c12 with {shop.title_of('p12')} · Pair · model")


def test_among_clears_the_results_and_a_similar_row_leads_to_its_page(visit, tmp_path):
    (tmp_path / "people.csv").write_text(
        "id,name\n" + "".join(f"c{n},No. {n}\n" for n in range(240))
    )
    page = visit(the_shop, "neighbours?side=column&key=p8", row_names=tmp_path / "people.csv")
    page.locator(VIEW).get_by_label("Among").select_option("row")
    expect(page.locator(f"{VIEW} .card")).to_have_count(0)
    by_keyboard(page, "Neighbours", "no. 3")
    expect(page.locator(TITLE).first).to_have_text("Nearest to No. 3")
    other = results(page).first.inner_text()
    page.locator(f"{VIEW} .more").first.click()
    expect(page.locator(TITLE).first).to_have_text(f"Recommended for {other}")


def test_names_are_found_by_their_words_and_a_shared_one_is_not_guessed(visit):
    page = visit(artists, "neighbours?side=column&key=item0")
    offers = {
        "green teacup": ["Green Regency Teacup"],
        "bag jumbo": ["Bag, jumbo", "JUMBO BAG RED"],
        "czeslaw": ["Czesław Śpiewa"],
        "trentemoller": ["Trentemøller"],
        "beatles": ["The Beatles"],
        "b": ["no\xa0break", "Battles", "The Beatles", "JUMBO BAG RED", "Bag, jumbo"],
    }
    for typed, names in offers.items():
        page.get_by_role("combobox", name="Nearest to").fill(typed)
        expect(page.locator("[role=option] bdi")).to_have_text(names)

    by_keyboard(page, "Neighbours", "beatles")
    expect(page.locator(f"{STATUS} a bdi").first).to_have_text("The Beatles")
    by_keyboard(page, "Neighbours", "Nirvana")
    expect(page.locator(f"{STATUS} a small")).to_have_text(["item7", "item8"])
    by_keyboard(page, "Neighbours", " item20 ")
    expect(page.locator(TITLE).first).to_have_text("Nearest to item20")
    by_mouse(page, "Analogy")
    expect(page.locator(VIEW)).not_to_contain_text("king")


def test_ratings_have_their_scale_and_what_the_data_had(visit):
    random = np.random.default_rng(0)
    pairs = itertools.product(range(30), range(20))
    lines = [(f"u{i}", f"m{j}", int(random.integers(1, 6))) for i, j in pairs if (i + j) % 3]

    def of_ratings():
        options = ["--model", "real", "--range", "1,5", "--dim", 2, "--preset", "fast"]
        return tables.train_once(
            "stars", lambda x: tables.write(x / "t.csv", lines), *options
        ).model

    page = visit(of_ratings, "pair?row=u0&column=m1")
    expect(answered(page)).to_contain_text(f"The data had {lines[0][2]} (value).")
    bars = page.locator(f"{VIEW} rect title")
    expect(bars).to_have_text([re.compile(f"^{stars}: ") for stars in range(1, 6)])
    page = visit(of_ratings, "recommend?row=u0")
    figure = figures(page).first.inner_text()
    results(page).first.click()
    expect(answered(page)).to_contain_text(f"The model expects about {figure} (value)")


# Quality


def test_without_a_test_quality_has_the_validation_figure(visit):
    def of_plays():
        return tables.plays_run().model

    (line,) = (line for line in tables.plays_run().log if "ndcg@10 goes from" in line)
    page = visit(of_plays, "quality")
    expect(page.locator(TITLE).first).to_have_text("On validation data, while it was trained")
    reported = max(map(float, re.findall(r"0\.\d{4}", line)))
    assert float(page.locator(f"{VIEW} dd").inner_text()) == pytest.approx(reported, abs=1e-4)


def test_baselines_are_ranked_once_in_the_background_and_may_win(visit):
    def of_a_poor_model():
        """As if `--holdout` had kept a fifth of the cells, and it had listed the rarest columns."""
        model = tables.plays_run().model
        test = model.filled_cells()[::5]
        rows, ranks = np.meshgrid(np.unique(test["row"]), np.arange(1, 11), indexing="ij")
        lists = make_cells(rows.ravel(), len(model.columns) - ranks.ravel(), ranks.ravel())
        record = dataclasses.replace(model.record, test=test, tested=lists)
        return model.with_parts(record).specified(holdout={"recall@10": 0.01})

    page = visit(of_a_poor_model, "training", "phone")
    with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as start:
        with page.expect_response("**/api/baselines?*") as waiting:
            by_mouse(page, "Quality")
        assert waiting.value.json()["is_running"]
        expect(answered(page)).to_contain_text("as a mean over each user (recall@10)")
        by_mouse(page, "Neighbours", "i9")
        by_mouse(page, "Quality")
        verdict = of_a_poor_model().evaluate(baselines=True)["verdict"]
        expect(answered(page)).to_contain_text(verdict)
    assert (start.call_count, verdict[:15]) == (1, "The model loses")
    expect(answered(page)).to_contain_text("EASEa linear model")
    assert not barriers(page)


# A saved fit


@pytest.mark.parametrize("screen", browsing.SCREENS)
def test_a_fits_distribution_follows_its_inputs(visit, line, screen):
    result, folder = line
    page = visit(lambda: folder, "distribution", screen)
    dose = page.get_by_label("dose", exact=True)

    def shows(**row):
        distribution = result.distribution_at({name: [value] for name, value in row.items()})
        median = float(distribution.quantile(0.5)[0])
        expect(page.locator(f"{VIEW} strong").first).to_have_text(f"{median:.4g}")

    dose.fill("4")
    page.get_by_label("ward").select_option("b")
    shows(dose=4.0, ward="b")
    page.get_by_label("dose, as a slider").focus()
    press(page, "Home", "ArrowRight")
    shows(dose=float(dose.input_value()), ward="b")
    titles = page.locator(f"{VIEW} rect title")
    expect(titles).to_have_count(36)
    shares = [float(text.rpartition(" ")[2][:-1]) for text in titles.all_text_contents()]
    assert sum(shares) == pytest.approx(99, abs=0.1)
    assert not barriers(page)

    dose.fill("50")
    expect(page.locator(f"{VIEW} .alert").first).to_contain_text("Beyond that, the fit is a guess")
    dose.fill("")
    expect(page.locator(TITLE).first).to_have_text("No answer")


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"dose": random.uniform(0, 9, 200), "ward": random.choice(["a", "b"], 200)})
    y = 20 + 2 * x["dose"] + 5 * (x["ward"] == "b") + random.normal(size=200)
    result = tfp_lambert.regress(x, y, kind="s", link="identity")
    result.export(folder := tmp_path_factory.mktemp("fit") / "line")
    return result, folder
