"""A shop's whole job, on one model. They share a file so that one process trains it."""

import dataclasses
import subprocess
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import shop
from tests.trainer.command import lambert, run
from tests.trainer.recommend.answers import assert_same, call, keys, ranking
from tests.trainer.tables import described
from trainer import InputError
from trainer.counting import npy, paging
from trainer.fit import memory
from trainer.recommend import metrics as ranking_metrics
from trainer.recommend.horizon import HorizonRanker
from trainer.recommend.index import building
from trainer.recommend.index.stored import StoredIndexes, indexes_of
from trainer.recommend.ranker import Visitor
from trainer.recommend.signals import links

SOME = [f"c{number}" for number in range(0, shop.CUSTOMERS, 7)]
PAIRS = ["customer", "product"]


@pytest.fixture(scope="module")
def model():
    return shop.run().model


@pytest.fixture(scope="module")
def served(model):
    return tf.saved_model.load(str(model.path))


def error_of(*words):
    result = run(*words)
    assert result.status == 1
    return result.err


def had_by(customer):
    return set(shop.before().query("customer == @customer")["product"])


def stored_quantities(model):
    cells = model.filled_cells().tolist()
    return {(model.rows.keys[i], model.columns.keys[j]): value for i, j, value in cells}


def ndcg(recommend, repeats):
    """On the later events. `recommend` gives a customer's ten products."""
    discounts = 1 / np.log2(np.arange(10) + 2)
    gains = []
    for customer, products in shop.after().groupby("customer")["product"]:
        wanted = set(products) if repeats else set(products) - had_by(customer)
        if wanted:
            hits = [key in wanted for key in recommend(customer)]
            gains.append(discounts @ hits / discounts[: len(wanted)].sum())
    return np.mean(gains)


def ndcg_of(model, repeats):
    return ndcg(lambda customer: keys(model.recommend(customer, repeats=repeats)), repeats)


class TestTime:
    def test_events_are_divided_before_they_are_summed(self, model):
        assert stored_quantities(model) == shop.before().groupby(PAIRS)["quantity"].sum().to_dict()
        assert model.record.test["value"].sum() == shop.after()["quantity"].sum()

    def test_what_is_in_demand_now_outranks_an_old_best_seller(self, model):
        sold = shop.before()["product"].value_counts()
        assert shop.is_withdrawn(sold.index[0])
        first = keys(model.recommend(basket=[], top=10))
        assert sum(map(shop.is_fashionable, first)) == len(shop.AISLES)
        assert shop.is_fashionable(first[0])
        # μ knows nothing of time, and keeps its meaning.
        i, j = model.rows.positions["c0"], model.columns.positions["p8"]
        mu = model.rows.factors[i] @ model.columns.factors[j]
        mu += model.rows.biases[i] + model.columns.biases[j]
        assert model.score("c0", "p8") == pytest.approx(mu, abs=1e-5)

    def test_repeats_are_recommended_only_on_request(self, model):
        for customer in SOME:
            assert had_by(customer).isdisjoint(keys(model.recommend(customer, 1000)))
        counts = shop.before().groupby(PAIRS).size()
        found = [counts[c].idxmax() in keys(model.recommend(c, 5, repeats=True)) for c in SOME]
        assert np.mean(found) > 0.5  # an aisle has 30

    def test_stored_figures_are_those_of_the_lists(self, model):
        stored = described(model)["holdout"]
        assert stored["ndcg@10"] == pytest.approx(ndcg_of(model, repeats=False))
        assert stored["ndcg@10_with_repeats"] == pytest.approx(ndcg_of(model, repeats=True))
        assert model.evaluate(shop.after())["ndcg@10"] == pytest.approx(stored["ndcg@10"])

    def test_the_probabilities_predict_the_next_days(self, model):
        grid = pd.MultiIndex.from_product([model.rows.keys[:200], model.columns.keys[:100]])
        probabilities = model.predict(*map(grid.get_level_values, (0, 1)))["prob_nonzero"]
        end = pd.Timestamp(shop.CUT) + pd.Timedelta(days=described(model)["blend"]["horizon"])
        bought = grid.isin(shop.after()[shop.after()["when"] < end].set_index(PAIRS).index)
        for part in (probabilities < 0.05, probabilities >= 0.05):
            assert probabilities[part].sum() == pytest.approx(bought[part].sum(), rel=0.4)

    def test_events_up_to_the_end_of_training_are_left_out_of_a_test(self, model, caplog):
        expected = model.evaluate(shop.after(), repeats=True)
        assert model.evaluate(shop.log(), repeats=True) == pytest.approx(expected)
        assert "are no later than the end of training" in caplog.text
        with pytest.raises(trainer.InputError, match="Nothing is left to test on"):
            model.evaluate(shop.before())


class TestOneScore:
    def test_predict_agrees_with_recommend(self, model):
        answers = model.recommend("c1", 200, repeats=True)
        probabilities = model.predict("c1", keys(answers))["prob_nonzero"]
        link = described(model)["blend"]["rate_link"]
        rates = np.exp(link["shift"] + link["slope"] * np.array([score for _, score in answers]))
        dispersion = max(link["dispersion"], 1e-9)
        expected = -np.expm1(-np.log1p(dispersion * rates) / dispersion)
        assert probabilities == pytest.approx(expected, rel=1e-3)

    @pytest.mark.parametrize("name", ["recommend", "recommend_repeats"])
    def test_the_saved_model_agrees(self, model, served, name):
        rows = [*SOME, "nobody", f"c{shop.CUSTOMERS}"]
        outputs = call(served, name, rows=rows, top=30)
        for at, row in enumerate(rows):
            expected = model.recommend(row, 30, repeats="repeats" in name) if row in model else []
            assert_same(ranking(outputs, at), expected)

    def test_the_score_signature_is_still_mu(self, model, served):
        scores = call(served, "score", rows=["c0", "c1"], columns=["p8", "new-bath"])["scores"]
        assert scores == pytest.approx(model.score(["c0", "c1"], ["p8", "new-bath"]), abs=1e-5)

    def test_a_folded_in_customer_gets_the_lists_of_a_trained_one(self, model):
        folded = model.fold_in(shop.before().query("customer in @SOME"))
        for repeats in (False, True):
            overlaps = []
            for customer in SOME:
                trained = set(keys(model.recommend(customer, repeats=repeats)))
                overlaps.append(
                    len(trained & set(keys(folded.recommend(customer, repeats=repeats))))
                )
            assert np.mean(overlaps) > 8.5

    def test_a_folded_in_row_does_not_depend_on_the_others_dates(self, model):
        events = shop.before().query("customer == 'c0'")
        late = events[:1].assign(customer="other", when=pd.Timestamp("2099-01-01"))
        alone = model.fold_in(events).recommend("c0")
        beside = model.fold_in(pd.concat([events, late])).recommend("c0")
        assert_same(alone, beside, 1e-2)

    def test_the_export_warns_that_ranking_uses_more(self, model, tmp_path):
        command = ["export", model.path, "--format", "parquet", "--out", tmp_path / "v.parquet"]
        assert "ranks differently" in lambert(*command, "--fold-biases").err
        assert "ranks differently" not in lambert(*command).err

    def test_queries_need_no_tensorflow(self, model):
        code = (
            "import sys, trainer; m = trainer.load(sys.argv[1]); m.recommend('c0', explain=True);"
            "m.recommend(basket=['p8']); m.evaluate(repeats=True);"
            "assert 'tensorflow' not in sys.modules"
        )
        subprocess.run([sys.executable, "-c", code, model.path], check=True)


class TestFeatures:
    def test_a_product_with_no_sales_goes_to_its_aisle(self, model):
        firsts = {c: model.recommend(c, 1, allow=shop.UNSOLD)[0][0] for c in SOME}
        assert all(shop.aisle_of(c) == shop.aisle_of(key) for c, key in firsts.items())

    def test_a_customer_with_no_purchases_gets_their_aisle(self, model):
        for number in range(shop.CUSTOMERS, shop.CUSTOMERS + len(shop.AISLES)):
            aisles = [shop.aisle_of(key) for key in keys(model.recommend(f"c{number}"))]
            assert aisles.count(shop.aisle_of(f"c{number}")) >= 7


class TestBaskets:
    def test_a_basket_gets_its_aisle(self, model):
        found = keys(model.recommend(basket=["p10", "p14", "p18"]))
        assert {"p10", "p14", "p18"}.isdisjoint(found)
        assert [shop.aisle_of(key) for key in found].count("toys") >= 7

    def test_the_signature_gives_the_same_lists(self, model, served):
        lines = [
            ("p10", 1, 7),
            ("p9", 2, 3),
            ("p14", 5, 7),
            ("p10", 1, 7),
            ("?", 1, 7),
            ("p4", 0, 3),
        ]
        names, values, numbers = zip(*lines, ("?", 1, 5), strict=True)
        exclude = ["p118", "?", "p118"]
        inputs = {"keys": names, "values": np.float32(values), "baskets": numbers}
        outputs = call(served, "recommend_basket", **inputs, exclude=exclude, top=20)
        for number, basket in {7: {"p10": 2, "p14": 5}, 3: {"p9": 2}, 5: {}}.items():
            expected = model.recommend(basket=basket, top=20, exclude=exclude)
            assert_same(ranking(outputs, number), expected)

    def test_no_keys_give_the_best_sellers(self, model, served):
        none = tf.constant([], tf.string)
        inputs = {"values": tf.zeros(0), "baskets": tf.zeros(0, tf.int32), "top": 3}
        outputs = call(served, "recommend_basket", keys=none, exclude=none, **inputs)
        assert_same(ranking(outputs, 0), model.recommend(basket=[], top=3))

    def test_the_command_takes_names(self, model):
        basket = shop.title_of("p10").upper(), "p14"
        lines = lambert("recommend", model.path, "--basket", *basket, "--json").json()
        assert [line["column"] for line in lines] == keys(model.recommend(basket=["p10", "p14"]))

    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            (["--repeats", "--basket", "p1"], "no past to repeat"),
            (["--basket", "toys thing"], "Did you mean 'Toys thing"),
        ],
    )
    def test_mistakes(self, model, words, cause):
        assert cause in error_of("recommend", model.path, *words)


class TestNames:
    def test_every_answer_shows_them(self, model, served, tmp_path):
        pairs = tmp_path / "pairs.csv"
        pairs.write_text(f'customer,product\nc0,"{shop.title_of("p8")}"\n')
        (line,) = lambert("predict", model.path, pairs, "--json").json()
        assert line["name"] == shop.title_of("p8")
        lines = lambert("recommend", model.path, "c0", "--json").json()
        assert list(lines[0]) == ["row", "column", "rank", "score", "name"]
        assert lines[0]["name"] == shop.title_of(lines[0]["column"])
        for words in (["similar", "p8"], ["analogy", "p8", "p9", shop.title_of("p12")]):
            out = lambert(words[0], model.path, *words[1:], "--side", "column").out
            assert " thing, no. " in out
        names = call(served, "column_names", keys=["p8", "?"])["names"]
        assert names.tolist() == [shop.title_of("p8").encode(), b""]

    def test_they_stay_text_in_a_spreadsheet(self, model):
        words = "c1", "--top", 500, "--repeats", "--explain", "--spreadsheet"
        lines = lambert("recommend", model.path, *words).csv()
        assert [line[4] for line in lines if line[1] == "p5"] == ["'=HYPERLINK(1)"]
        assert not any(line[5].startswith("=") for line in lines)

    def test_a_name_of_two_products_is_not_guessed(self, model):
        side = dataclasses.replace(model.columns, names=["Mug"] * len(model.columns))
        with pytest.raises(InputError, match=r"are named 'mug'.*Give the identifier"):
            side.locate(["mug"])


class TestReasons:
    @pytest.mark.parametrize("basket", [[], ["p9", "p13"]])
    def test_they_add_up_to_the_score(self, model, basket):
        answers = model.recommend("c2", 1000, basket=basket, repeats=True)
        held = model.columns.find(basket)
        visitor = Visitor(model.rows.positions["c2"], held, np.ones(len(held), np.float32))
        query = HorizonRanker(model).query(visitor, repeats=True)
        reasons = query.reasons(model.columns.find(keys(answers)))
        scores = np.array([score for _, score in answers])
        assert np.ptp(scores - [sum(amounts.values()) for amounts in reasons]) < 1e-3

    def test_they_name_the_trend_the_past_and_the_features(self, model):
        because = {
            key: text for key, _, text in model.recommend("c2", 1000, repeats=True, explain=True)
        }
        assert "trending" in model.recommend("c1", allow=["p118"], repeats=True, explain=True)[0][2]
        assert "trending" not in because["p2"]  # withdrawn, though it was bought again and again
        assert "tags: toys" in because["new-toys"]
        times = shop.before().query("customer == 'c2'").groupby("product")["when"].nunique()
        assert f"had {times.max()} times" in because[times.idxmax()]
        (_, _, text), *_ = model.recommend(basket=["p10"], allow=["p14"], explain=True)
        assert f"with {shop.title_of('p10')}" in text


class TestBaselines:
    def test_the_model_is_set_beside_them(self, model):
        found = model.evaluate(baselines=True, repeats=True)
        lines = found["baselines"]
        names = ["model", "popular", "recently popular", "own history", "item neighbours", "EASE"]
        assert list(lines) == names
        assert lines["model"]["ndcg@10"] == described(model)["holdout"]["ndcg@10_with_repeats"]
        assert lines["recently popular"]["ndcg@10"] > lines["popular"]["ndcg@10"] + 0.05
        assert lines["popular"]["catalogue_coverage"] == 10 / len(model.columns)
        for line in lines.values():
            assert line["interval"][0] < line["ndcg@10"] < line["interval"][1]
        assert lines["popular"]["lead_interval"][0] > 0

    def test_ease_gets_a_penalty_that_no_neighbouring_one_beats(self, model):
        line = model.evaluate(baselines=True)["baselines"]["EASE"]
        age = (shop.before()["when"].max() - shop.before()["when"]) / pd.Timedelta(days=1)
        events = shop.before().assign(left=2 ** -(age / line["settings"].get("half_life", np.inf)))
        had = events.groupby(PAIRS)["left"].sum().clip(upper=1).unstack(fill_value=0)

        def ease(penalty):
            inverse = np.linalg.inv(had.T @ had + penalty * np.eye(had.shape[1]))
            scores = (had - had.to_numpy() @ inverse / inverse.diagonal()).where(had == 0)
            return ndcg(lambda customer: scores.loc[customer].nlargest(10).index, repeats=False)

        penalties = [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000]
        chosen = penalties.index(line["settings"]["penalty"])
        best = max(map(ease, penalties[max(chosen - 1, 0) : chosen + 2]))
        assert line["ndcg@10"] == pytest.approx(ease(penalties[chosen]), abs=1e-3)
        assert line["ndcg@10"] == pytest.approx(best, abs=1e-3)

    def test_the_model_loses_if_everyone_buys_old_best_sellers(self, model):
        best_sellers = shop.before().groupby("product")["customer"].nunique().nlargest(8).index
        test = {customer: dict.fromkeys(best_sellers, 1) for customer in SOME}
        assert model.evaluate(test, baselines=True)["verdict"].startswith("The model loses to")

    def test_the_command_prints_the_verdict(self, model):
        out = lambert("evaluate", model.path, "--baselines").out
        assert "recently popular" in out
        assert "own history" not in out
        assert model.evaluate(baselines=True)["verdict"] in out


@pytest.fixture(scope="module")
def updated(model, tmp_path_factory):
    """With the later events, which overlap the model's by a day, and one new pair."""
    folder = tmp_path_factory.mktemp("update")
    new = shop.log().query("when >= '2024-04-17'").copy()
    new.loc[len(shop.log())] = ["stranger", "novelty", "A novelty", 3, new["when"].max()]
    new.to_csv(folder / "new.csv", index=False)
    (folder / "tags.csv").write_text("product,tags\nnovelty,toys\n")
    words = folder / "new.csv", "--features", folder / "tags.csv", "--out", folder / "m"
    with mock.patch.multiple(building, FEWEST_COLUMNS=1, _SCANNED_SHARES=[1.0], _VISITORS=4):
        lambert("update", model.path, *words)
    return trainer.load(folder / "m")


class TestUpdate:
    def test_nothing_is_lost_or_counted_twice(self, model, updated):
        expected = shop.log().groupby(PAIRS)["quantity"].sum().to_dict()
        assert stored_quantities(updated) == expected | {("stranger", "novelty"): 3}
        assert set(model.rows.keys) | {"stranger"} == set(updated.rows.keys)
        assert set(model.columns.keys) | {"novelty"} == set(updated.columns.keys)
        names = updated.columns.names_of(["novelty", "p8"])["name"]
        assert names == ["A novelty", shop.title_of("p8")]

    def test_it_stores_an_index_of_the_columns_that_it_has_now(self, updated):
        assert not indexes_of(updated)["horizon"].lists.flags.writeable  # it is mapped
        exact = updated.without_parts(StoredIndexes)
        for visitor in ({"row": "c2"}, {"basket": ["p10"]}, {"row": f"c{shop.CUSTOMERS + 2}"}):
            assert_same(updated.recommend(top=60, **visitor), exact.recommend(top=60, **visitor))

    def test_filters_find_the_old_columns_and_the_new(self, model, updated):
        toys = {key for key in model.columns.keys if shop.aisle_of(key) == "toys"}
        found = keys(updated.recommend(basket=[], top=99, where="tags=toys"))
        assert set(found) == toys | {"novelty"}

    def test_it_moves_on_in_time_and_keeps_its_axes(self, model, updated):
        assert described(updated)["blend"]["now"] == shop.log()["when"].max().timestamp()
        old, new = model.vectors(SOME), updated.vectors(SOME)
        assert np.corrcoef(old.ravel(), new.ravel())[0, 1] > 0.9
        assert updated.recommend("c2", 1, allow=shop.UNSOLD)[0][0] == "new-toys"

    @pytest.mark.parametrize(
        ("new", "options", "cause"),
        [
            (lambda: shop.after()[PAIRS], {}, "with --time COLUMN"),
            (shop.after, {"dim": 9}, "--dim does not apply"),
            (shop.after, {"counts": "x"}, "--counts is for text"),
            (shop.after, {"columns": "product,customer"}, "Swap them"),
        ],
    )
    def test_mistakes(self, model, tmp_path, new, options, cause):
        with pytest.raises(InputError, match=cause):
            trainer.update(model, new(), tmp_path / "new", **options)
        assert not list(tmp_path.iterdir())

    def test_features_do_not_push_the_vectors_further_each_time(self, model, updated, tmp_path):
        latest = updated
        for minutes in range(1, 3):
            new = shop.after()[-1:].assign(
                when=shop.log()["when"].max() + pd.Timedelta(minutes=minutes)
            )
            latest = trainer.update(latest, new, tmp_path / "model")
        expected = np.linalg.norm(updated.vectors(SOME))
        assert np.linalg.norm(latest.vectors(SOME)) == pytest.approx(expected, rel=0.06)

    def test_an_event_that_has_grown_keeps_its_larger_value(self, model, tmp_path):
        new = shop.before()[-1:].assign(quantity=50, title="A slip")
        grown = trainer.update(model, new, tmp_path / "model")
        gain = sum(stored_quantities(grown).values()) - shop.log()["quantity"].sum()
        assert gain == 50 - shop.before()["quantity"].iloc[-1]
        assert "A slip" not in grown.columns.names

    def test_a_folded_in_model_is_refused(self, model, tmp_path):
        with pytest.raises(InputError, match="only the rows that were folded in"):
            trainer.update(model.fold_in(shop.after()[:9]), shop.after(), tmp_path / "new")

    def test_an_older_model_is_refused_with_the_remedy(self, model, tmp_path):
        with pytest.raises(InputError, match="Train once on all the data"):
            trainer.update(dataclasses.replace(model, data=None), shop.after(), tmp_path / "new")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--columns customer,product --test-after 2024-02-01", "Give --time COLUMN"),
        ("--columns customer,product --half-life 3", "Give --time COLUMN"),
        (f"{shop.READING} --test-after 2025-01-01", "leaves nothing to test on: the log runs from"),
        (f"{shop.READING} --test-after soon", "is not a date"),
        (f"{shop.READING} --test-after 02/03/2024", "is ambiguous"),
        (f"{shop.READING} --test-after 2024-02-01 --holdout 0.1", "Give one of them"),
        (f"{shop.READING} --model poisson", "applies to --model lmf"),
        (f"{shop.READING} --features missing.csv", "missing.csv does not exist"),
        (f"{shop.READING} --features customers.csv", "has no column of the table"),
        ("", "--time 'when'"),
    ],
)
def test_a_mistake_in_training_names_its_remedy(monkeypatch, tmp_path, words, cause):
    monkeypatch.chdir(shop.files())
    assert cause in error_of("train", "log.csv", "--out", tmp_path / "model", *words.split())


def test_a_tiny_log_with_a_holdout_and_a_given_half_life(tmp_path):
    few = shop.log().query("customer in ['c0', 'c1', 'c4']")
    options = {"columns": "customer,product", "time": "when", "half_life": 3, "holdout": 0.25}
    model = trainer.train(few, tmp_path / "model", dim=2, **options)
    assert described(model)["blend"]["half_life"] == 3
    assert model.record.test["value"].sum() == pytest.approx(len(few) / 4, abs=2)
    assert "too few rows" in model.evaluate(baselines=True, repeats=True)["verdict"]


def test_a_mistyped_year_is_reported_and_does_not_age_the_log(tmp_path, caplog):
    lines = shop.log()[:30].copy()
    lines.loc[0, "when"] = pd.Timestamp("2099-01-01")
    options = {"columns": "customer,product", "time": "when", "dim": 2, "epochs": 1}
    model = trainer.train(lines, tmp_path / "model", **options)
    assert "1 events lie far from all others, such as at 2099-01-01" in caplog.text
    assert described(model)["blend"]["now"] == lines["when"][1:].max().timestamp()


class TestLargerThanMemory:
    """With limits so low that the shop takes every path that a log of 100 million events does."""

    @pytest.fixture(autouse=True)
    def low_limits(self, model, monkeypatch):
        monkeypatch.setattr(npy, "PART_ITEMS", 500)
        monkeypatch.setattr(paging, "MOST_BYTES_IN_MEMORY", 2000)
        monkeypatch.setattr(links, "_BAND_CELLS", 500)
        monkeypatch.setattr(memory, "_MANY_KEYS", 0)

    def test_training_in_parts_gives_the_same_model(self, model):
        in_parts = shop.run.__wrapped__().model
        assert not in_parts.path.with_suffix(".checkpoint").exists()
        assert in_parts.rows.keys == model.rows.keys
        np.testing.assert_allclose(in_parts.rows.factors, model.rows.factors, atol=1e-5)
        np.testing.assert_array_equal(in_parts.record.events, model.record.events)
        assert in_parts.evaluate() == pytest.approx(model.evaluate(), abs=1e-4)

        served = tf.saved_model.load(str(in_parts.path))
        lists = call(served, "recommend_repeats", rows=SOME, top=10)
        for query, customer in enumerate(SOME):
            expected = model.recommend(customer, repeats=True)
            assert_same(in_parts.recommend(customer, repeats=True), expected)
            assert_same(ranking(lists, query), expected)

    def test_a_large_test_is_judged_on_a_sample_of_its_rows(self, model, monkeypatch, caplog):
        whole = model.evaluate()
        monkeypatch.setattr(ranking_metrics, "MOST_ROWS", 150)
        monkeypatch.setattr(ranking_metrics, "_MOST_SCORES", 0)
        with caplog.at_level("INFO", "trainer"):
            sampled = model.evaluate()
        assert (
            f"a random 150 of the test's {shop.after()['customer'].nunique()} rows" in caplog.text
        )
        assert sampled["cells"] == len(shop.after().groupby(PAIRS))
        assert 0 < abs(sampled["ndcg@10"] - whole["ndcg@10"]) < 0.04
