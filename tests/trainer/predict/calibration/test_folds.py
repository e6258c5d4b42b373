"""A table's intervals hold for keys with any number of cells, and in a table of any size."""

import numpy as np
import pandas as pd
import pytest

import trainer


def drawn(rows, columns, random, row_deviation=1.0):
    """Each value is its row's level, plus its column's, plus a little noise."""
    levels = row_deviation * random.normal(size=rows.max() + 1)[rows]
    levels += random.normal(size=columns.max() + 1)[columns]
    values = levels + random.normal(0, 0.3, len(rows))
    return pd.DataFrame({"row": rows.astype(str), "column": columns.astype(str), "value": values})


def known(model, table):
    return table[table["row"].isin(model.rows.keys) & table["column"].isin(model.columns.keys)]


def intervals(model, table, **options):
    """Whether each value is inside its 90% interval, and the interval's width."""
    found = model.predict(list(table["row"]), list(table["column"]), **options)
    values = table["value"].to_numpy()
    return (found["lower"] <= values) & (values <= found["upper"]), found["upper"] - found["lower"]


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    """The model of a table in which most rows are nearly empty, its table, and unseen cells."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(3000), np.minimum(2 * random.zipf(1.9, 3000), 300))
    popularity = 1 / np.arange(3, 1003)
    columns = random.choice(1000, len(rows), p=popularity / popularity.sum())
    table = drawn(*np.unique([rows, columns], axis=1), random)
    is_tested = random.random(len(table)) < 0.4
    out = tmp_path_factory.mktemp("sparse") / "model"
    model = trainer.train(table[~is_tested], out, model="real", dim=8, epochs=12)
    return model, table[~is_tested], known(model, table[is_tested])


@pytest.mark.parametrize("side", ["row", "column"])
def test_sparse_keys_get_wider_intervals_and_the_same_coverage(sparse, side):
    model, training, test = sparse
    inside, widths = intervals(model, test)
    cells = test[side].map(training[side].value_counts()).to_numpy()
    few, some, many = cells <= 2, (cells > 2) & (cells < 20), cells >= 20
    assert inside.mean() == pytest.approx(0.9, abs=0.025)
    assert [inside[group].mean() for group in (few, some, many)] == pytest.approx(
        [0.9] * 3, abs=0.05
    )
    assert widths[few].mean() > 1.15 * widths[many].mean()


def test_the_saved_model_scores_the_median(sparse):
    import tensorflow as tf

    model, _, test = sparse
    rows, columns = list(test["row"][:50]), list(test["column"][:50])
    score = tf.saved_model.load(str(model.path)).signatures["score"]
    served = score(rows=tf.constant(rows), columns=tf.constant(columns))["scores"]
    predicted = model.predict(rows, columns)
    np.testing.assert_allclose(served, predicted["median"], atol=1e-5)
    np.testing.assert_allclose(model.distribution(rows, columns).quantile(0.95), predicted["upper"])


def test_an_update_keeps_the_calibration_and_narrows_a_row_that_has_grown(sparse, tmp_path):
    model, training, test = sparse
    row = training["row"].value_counts().index[-1]
    had = set(training[training["row"] == row]["column"])
    columns = [key for key in model.columns.keys[:60] if key not in had]
    new = pd.DataFrame({"row": row, "column": columns, "value": model.score(row, columns)})
    updated = trainer.update(model, new, tmp_path / "updated")
    assert intervals(updated, test)[0].mean() == pytest.approx(0.9, abs=0.04)
    assert intervals(updated, new)[1].mean() < 0.85 * intervals(model, new)[1].mean()


def test_a_dense_table_widens_for_rows_that_are_folded_in_with_few_cells(tmp_path):
    table = drawn(*np.indices((500, 60)).reshape(2, -1), np.random.default_rng(0))
    table["value"] = np.ceil(np.exp(5 + table["value"]))
    is_new = table["row"].astype(int) >= 150
    model = trainer.train(table[~is_new], tmp_path / "model", dim=2, preset="fast")

    new = table[is_new].sample(frac=1, random_state=0)
    place = new.groupby("row").cumcount()
    for kept in (1, 9):
        folded = model.fold_in(new[place < kept])
        inside, _ = intervals(folded, new[place >= 50], if_nonzero=True)
        assert inside.mean() == pytest.approx(0.9, abs=0.06)


def test_a_row_whose_cells_were_all_held_out_counts_as_empty(tmp_path):
    table = drawn(*np.indices((200, 40)).reshape(2, -1), np.random.default_rng(0), row_deviation=2)
    singles = table[table["column"] == "0"].assign(row=lambda cells: "single " + cells["row"])
    options = {"model": "real", "dim": 2, "preset": "fast", "holdout": 0.3}
    counts = trainer.count_table(pd.concat([table, singles]), real=True)
    model = trainer.train(counts, tmp_path / "model", **options)

    held_out = {counts.rows.keys[row] for row in counts.split(0.3)[1].all_cells()["row"]}
    is_empty = singles["row"].isin(held_out).to_numpy()
    others = table[table["column"] == "1"].assign(row=singles["row"].to_numpy())
    inside, widths = intervals(model, others)
    assert inside[is_empty].mean() > 0.8
    assert widths[is_empty].mean() > 1.3 * widths[~is_empty].mean()


def test_a_table_of_150_cells_is_cross_validated(tmp_path):
    random = np.random.default_rng(0)
    table = drawn(*np.indices((30, 25)).reshape(2, -1), random).sample(frac=1, random_state=0)
    model = trainer.train(table[:150], tmp_path / "model", model="real", dim=4)
    inside, _ = intervals(model, known(model, table[150:]))
    assert inside.mean() == pytest.approx(0.9, abs=0.06)
