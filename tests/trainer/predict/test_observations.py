"""`predict` gives what the training data held for a pair, and nothing where that is not known."""

import shutil

import numpy as np
import pandas as pd

import trainer
from tests.trainer import samples, tables
from tests.trainer.command import lambert
from trainer.counting.forgotten import Forgotten
from trainer.fit.carrying import with_earlier_keys


def all_pairs(drawn, rows, columns):
    i, j = np.indices((rows, columns)).reshape(2, -1)
    return np.array(drawn.rows)[i], np.array(drawn.columns)[j]


def test_a_table_of_counts_gives_each_count_and_its_zeros():
    drawn = tables.plays()
    observed = tables.plays_run().model.predict(*all_pairs(drawn, 20, 30))["observed"]
    np.testing.assert_array_equal(observed, drawn.values[:20, :30].ravel())


def test_a_missing_real_value_is_not_zero():
    drawn = tables.times()
    observed = tables.times_run().model.predict(*all_pairs(drawn, 20, 30))["observed"]
    np.testing.assert_allclose(observed, drawn.values[:20, :30].ravel())


def test_a_folded_in_row_gives_its_own_values():
    folded = tables.plays_run().model.fold_in({"new": {"i10": 7}})
    assert folded.predict("new", ["i10", "i11"])["observed"].tolist() == [7, 0]


def test_a_key_that_was_carried_over_has_no_known_counts():
    model = tables.plays_run().model
    lines = [(row, *cell) for row in model.rows.keys[1:9] for cell in (("i10", 10), ("i11", 200))]
    rest = trainer.count_table(pd.DataFrame(lines, columns=["user", "item", "plays"]))
    carrying = with_earlier_keys(
        trainer.MatrixFactorization(rest, model.dim).factorization(), model, Forgotten()
    )
    observed = trainer.Model.open(carrying).predict(model.rows.keys[:2], "i11")["observed"]
    np.testing.assert_array_equal(observed, [np.nan, 200])


def test_a_model_without_its_data_knows_only_the_zeros(tmp_path):
    shutil.copytree(tables.plays_run().model.path, tmp_path / "shipped")
    drawn = tables.plays()
    observed = trainer.load(tmp_path / "shipped").predict(*all_pairs(drawn, 20, 30))["observed"]
    expected = np.where(drawn.values[:20, :30].ravel() > 0, np.nan, 0)
    np.testing.assert_array_equal(observed, expected)


def test_a_text_gives_its_large_counts_and_does_not_call_the_rest_zero(text_counts, monkeypatch):
    def observed():
        model = trainer.Model.open(trainer.MatrixFactorization(text_counts, 2).factorization())
        return model.predict(keys[rows], keys[columns])["observed"]

    keys = np.array(text_counts.rows.keys)
    rows, columns = np.indices((len(keys), len(keys))).reshape(2, -1)
    counts = text_counts.to_scipy().toarray().ravel()
    np.testing.assert_allclose(observed(), counts)

    monkeypatch.setattr("trainer.fit.assembly._STRONGEST", 50)
    partial = observed()
    is_kept = ~np.isnan(partial)
    np.testing.assert_allclose(partial[is_kept], counts[is_kept])
    assert counts[is_kept].min() > counts[~is_kept].max()


def test_the_command_writes_the_count_last(tmp_path):
    drawn = tables.plays()
    row, column, value = drawn.lines(drawn.values, slice(20, 21))[-1]
    pairs = tables.write(tmp_path / "pairs.csv", [(row, column, 1)])
    header, line = lambert("predict", tables.plays_run().model.path, pairs).out.splitlines()
    assert (header.split(",")[-1], line.split(",")[-1]) == ("observed", str(value))


def test_a_text_that_kept_no_counts_says_nothing():
    assert np.isnan(trainer.load(samples.text_model()).predict("king", "man")["observed"]).all()
