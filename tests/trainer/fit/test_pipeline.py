"""The Keras model's `export` and `trainer.train` save the same model, given the same settings."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer import shop, tables
from tests.trainer.recommend.answers import assert_same, call, keys, ranking

DIM = 3
CUSTOMERS = ["c0", "c1", "c50"]
BASKETS = [[], ["p10"], {"p10": 2, "p9": 5}]


@dataclasses.dataclass(frozen=True)
class Pair:
    exported: trainer.Model
    trained: trainer.Model


def both_ways(folder, source, counts, reading, likelihood="lmf", **settings):
    """`counts` are those of `source`, as the options `reading` give them."""
    model = trainer.MatrixFactorization(counts, DIM, likelihood, **settings)
    model.compile()
    model.fit(counts.dataset(block_size=128), epochs=12, verbose=0)
    model.export(folder / "exported")

    options = reading | settings | {"model": likelihood, "dim": DIM}
    trained = trainer.train(source, folder / "trained", block_size=128, epochs=12, **options)
    return Pair(trainer.load(folder / "exported"), trained)


def assert_same_signatures(pair):
    exported, trained = (
        tf.saved_model.load(str(model.path)) for model in (pair.exported, pair.trained)
    )
    assert set(exported.signatures) == set(trained.signatures)
    for name, signature in trained.signatures.items():
        twin = exported.signatures[name]
        assert twin.structured_input_signature == signature.structured_input_signature
        assert twin.structured_outputs == signature.structured_outputs
    return exported


def assert_same_predictions(pair):
    rows, columns = pair.trained.rows.keys[:20], pair.trained.columns.keys[-20:]
    expected = pair.trained.predict(rows, columns)
    found = pair.exported.predict(rows, columns)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert name == "observed" or np.isfinite(values).all()
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-6, err_msg=name)
    # Most cells of counts are empty, so only these intervals show the calibration.
    if "prob_nonzero" in expected:
        found, expected = (
            model.predict(rows, columns, if_nonzero=True, level=0.99)["upper"]
            for model in (pair.exported, pair.trained)
        )
        np.testing.assert_allclose(found, expected, rtol=1e-4)


def assert_same_lists(pair, rows, baskets=()):
    for row in rows:
        for repeats in (False, True):
            expected = pair.trained.recommend(row, 30, repeats=repeats)
            assert_same(pair.exported.recommend(row, 30, repeats=repeats), expected)
    for basket in baskets:
        assert_same(pair.exported.recommend(basket=basket), pair.trained.recommend(basket=basket))


def test_a_log(tmp_path):
    reading = {"columns": "customer,product,quantity", "time": "when", "name_column": "title"}
    counts = trainer.count_table(shop.before(), **reading)
    pair = both_ways(tmp_path, shop.before(), counts, reading, prior=2.0)

    assert_same_lists(pair, CUSTOMERS, BASKETS)
    assert_same_predictions(pair)
    assert pair.exported.evaluate(shop.after()) == pytest.approx(
        pair.trained.evaluate(shop.after())
    )
    # μ alone knows nothing of time, and would put the withdrawn best sellers first.
    assert shop.is_fashionable(keys(pair.exported.recommend(basket=[]))[0])

    served = assert_same_signatures(pair)
    outputs = call(served, "recommend_repeats", rows=["c0"], top=10)
    assert_same(ranking(outputs, 0), pair.trained.recommend("c0", repeats=True))
    assert call(served, "column_names", keys=["p8"])["names"][0].decode() == shop.title_of("p8")


def test_a_table_with_features(tmp_path):
    table = shop.before()[["customer", "product", "quantity"]]
    features = shop.files() / "products.csv"
    pair = both_ways(tmp_path, table, trainer.count_table(table), {}, prior=2.0, features=features)

    assert_same_lists(pair, CUSTOMERS, BASKETS)
    assert_same_predictions(pair)
    assert_same_signatures(pair)
    assert keys(pair.exported.recommend("c2", 1, allow=shop.UNSOLD)) == ["new-toys"]


def test_real_values(tmp_path, caplog):
    values = tables.times().fresh[:70, :60]
    counts = trainer.count_table(values, real=True)
    pair = both_ways(tmp_path, values, counts, {}, "real", prior=2.0)

    assert_same_lists(pair, ["0", "1"])
    assert_same_predictions(pair)
    assert_same_signatures(pair)
    assert "too narrow" not in caplog.text


def test_a_text(tmp_path, corpus, text_counts):
    pair = both_ways(tmp_path, corpus, text_counts, {"window": 5})

    for word in ("apple", "w3"):
        assert_same(pair.exported.similar(word), pair.trained.similar(word))
    assert_same_predictions(pair)
    assert_same_signatures(pair)
