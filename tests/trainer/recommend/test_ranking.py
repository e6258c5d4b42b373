import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import ndcg_score

import trainer
from tests.trainer import tables
from tests.trainer.recommend.answers import assert_same


@pytest.fixture
def model():
    return tables.plays_run().model


@pytest.mark.parametrize("top", [1, 10, 100, 10**6])
def test_recommendations_are_the_best_scores_that_a_row_lacks(model, top):
    drawn = tables.plays()
    for at, row in enumerate(tables.USERS):
        scores = model.score(row, drawn.columns)
        best = [j for j in np.argsort(-scores) if not drawn.values[at, j]][:top]
        expected = [(drawn.columns[j], scores[j]) for j in best]
        assert_same(model.recommend(row, top), expected)


def test_allowed_and_excluded_items(model, caplog):
    drawn = tables.plays()
    ranked = [key for key, _ in model.recommend("007", 8)]
    has = drawn.columns[drawn.values[0].argmax()]
    allowed = [has, "not in the catalogue", *ranked[:2:-1]]
    found = model.recommend("007", allow=allowed, exclude=[ranked[4]])
    assert [key for key, _ in found] == [ranked[3], *ranked[5:]]
    assert "'not in the catalogue'" in caplog.text
    assert "Nothing is recommended" not in caplog.text


def test_no_recommendation_comes_with_its_reason(model, caplog):
    drawn = tables.plays()
    has = drawn.columns[drawn.values[0].argmax()]
    assert model.recommend("007", allow=[has]) == []
    assert "Nothing is recommended to '007': a row's own columns" in caplog.messages.pop()
    for allow in ([], [has]):
        assert model.recommend("007", allow=allow, exclude=[has]) == []
        assert "no column of the model is allowed" in caplog.messages[-1]


@pytest.mark.parametrize("run", [tables.plays_run, tables.times_run])
def test_the_saved_model_scores_and_recommends_as_python_does(run):
    model = run().model
    rows = [key for key in [*tables.USERS, "r0", "r1", "r2"] if key in model]
    columns = model.columns.keys[: len(rows)]
    signatures = tf.saved_model.load(str(model.path)).signatures
    scores = signatures["score"](rows=tf.constant(rows), columns=tf.constant(columns))["scores"]
    np.testing.assert_allclose(scores, model.score(rows, columns), atol=1e-4)
    best = signatures["recommend"](rows=tf.constant(rows), top=tf.constant(4))
    found = zip(map(bytes.decode, best["keys"].numpy()), best["scores"].numpy(), strict=True)
    assert_same(list(found), [x for row in rows for x in model.recommend(row, 4)])


def test_similar_rows_and_columns_have_similar_true_scores(model):
    drawn = tables.plays()
    for side, keys, scores in (
        ("row", drawn.rows, drawn.scores),
        ("column", drawn.columns, drawn.scores.T),
    ):
        alike = np.corrcoef(scores - scores.mean(axis=0))
        nearest = [keys.index(model.similar(key, side=side)[0][0]) for key in keys[:50]]
        assert np.median(alike[np.arange(50), nearest]) > 0.9


def test_figures_on_a_test_table_are_scikit_learns(model, monkeypatch):
    # The rows are then ranked in several batches.
    monkeypatch.setattr("trainer.recommend.signals.scorer._BLENDED_AT_ONCE", 5000)
    drawn = tables.plays()
    seen, test = drawn.values[:50] > 0, drawn.fresh * (drawn.values == 0)
    lines = drawn.lines(test, slice(50))
    figures = model.evaluate(tables.by_row(lines), top=7)
    ranked = (dict(model.recommend(row, 1000, repeats=True)) for row in drawn.rows[:50])
    scores = np.where(seen, -99, [[by_key[key] for key in drawn.columns] for by_key in ranked])
    wanted = test[:50] > 0
    assert figures["ndcg@7"] == pytest.approx(ndcg_score(wanted, scores, k=7))
    hits = np.take_along_axis(wanted, np.argsort(-scores)[:, :7], axis=1).sum(axis=1)
    assert figures["recall@7"] == pytest.approx(np.mean(hits / wanted.sum(axis=1)))
    log_probs = model.predict(*zip(*lines, strict=True))["log_prob"]
    assert figures["filled_log_likelihood"] == pytest.approx(log_probs.mean())


def test_an_unknown_test_column_is_a_miss_and_a_training_cell_is_no_hit(model, caplog):
    drawn = tables.plays()
    best, has = model.recommend("007")[0][0], drawn.columns[drawn.values[0].argmax()]
    figures = model.evaluate({"007": {best: 5, "novel": 5, has: 5}, "nobody": {best: 5}})
    assert (figures["cells"], figures["known_cells"], figures["recall@10"]) == (3, 1, 0.5)
    assert "2 of 3 test cells have a key that the model lacks" in caplog.text
    assert "1 of the test's 4 lines are pairs that training had" in caplog.text
    with pytest.raises(trainer.InputError, match="same order"):
        model.evaluate({best: {"007": 5}})
