import dataclasses

import numpy as np
import pytest
from scipy import optimize, stats

import trainer
from tests.trainer import samples, tables
from tests.trainer.design.test_extension_points import Logistic
from trainer.model.likelihoods import LIKELIHOODS
from trainer.model.specification import LikelihoodState


def test_a_normal_row_is_the_ridge_regression():
    model = trainer.load(samples.real_model())
    precisions, deviations = np.full(len(model.rows), 2.0), np.zeros_like(model.rows.factors)
    extras = {"prior_precision": precisions, "deviations": deviations}
    model = dataclasses.replace(model, rows=dataclasses.replace(model.rows, extras=extras))
    likelihood = dataclasses.replace(model.specification.likelihood, prior_power=0.0)
    model = samples.respecified(model, likelihood=likelihood)
    values = np.random.default_rng(0).normal(100, 20, 20)
    new = model.fold_in({"new": dict(zip(samples.ITEMS[:20], values, strict=True))}).rows

    design, typical = np.c_[model.columns.factors[:20], np.ones(20)], np.median(model.rows.biases)
    target = (values - 100) / 10 - model.columns.biases[:20] - typical
    curvature = design.T @ design / 1.001**2 + np.diag([2.0] * samples.DIM + [1.0])
    expected = np.linalg.solve(curvature, design.T @ target / 1.001**2)
    np.testing.assert_allclose([*new.factors[0], new.biases[0] - typical], expected, atol=3e-3)
    np.testing.assert_allclose(
        new.extras["deviations"][0], np.diag(curvature)[:-1] ** -0.5, rtol=1e-4
    )


def test_a_likelihood_without_a_twin_folds_in(monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, "logistic", [Logistic])
    model, state = trainer.load(samples.real_model()), LikelihoodState({}, {"log_scale": 0.0})
    rows = dataclasses.replace(model.rows, extras={"prior_precision": np.ones(len(model.rows))})
    model = dataclasses.replace(model, rows=rows)
    model = samples.respecified(model, model="logistic", likelihood=state)
    values = np.random.default_rng(0).normal(0, 2, len(samples.ITEMS))
    new = model.fold_in({"new": dict(zip(samples.ITEMS, values, strict=True))})

    def loss(weights):
        scores = model.columns.factors @ weights[1:] + weights[0] + model.columns.biases
        errors = values - scores - np.median(rows.biases)
        return weights @ weights / 2 - stats.logistic.logpdf(errors).sum()

    expected = optimize.minimize(loss, np.zeros(samples.DIM + 1)).x
    np.testing.assert_allclose(new["new"], expected[1:], atol=1e-3)


def test_folded_in_users_are_ranked_for_as_well_as_trained_ones():
    model, drawn, some = tables.plays_run().model, tables.plays(), slice(tables.NEW_USERS)
    test = tables.by_row(drawn.lines(drawn.fresh * (drawn.values == 0), some))
    folded = model.fold_in(tables.by_row(drawn.lines(drawn.values, some)))
    trained = model.evaluate(test)["ndcg@10"]
    assert folded.evaluate(test)["ndcg@10"] == pytest.approx(trained, rel=0.05)


def test_unseen_users_get_their_true_scores_and_none_of_their_own_items():
    model, drawn = tables.plays_run().model, tables.plays()
    new = tables.by_row(drawn.lines(drawn.values, slice(-20, None)))
    folded = model.fold_in(new)
    scores = np.array([folded.score(row, drawn.columns) for row in new])
    assert np.corrcoef(scores.ravel(), drawn.scores[-20:].ravel())[0, 1] > 0.9
    for row, had in new.items():
        assert row not in model
        assert {key for key, _ in folded.recommend(row, 1000)} == set(drawn.columns) - had.keys()


def test_a_row_of_counts_gets_about_its_trained_posterior():
    model, values = tables.plays_posterior(), tables.plays().values
    folded = model.fold_in(values[:5])
    trained = model.rows.extras["deviations"][model.rows.find(folded.rows.keys)]
    assert folded.rows.extras["deviations"].mean() == pytest.approx(trained.mean(), rel=0.15)


def test_unknown_columns_are_left_out_with_a_warning(caplog):
    model = tables.plays_run().model
    folded = model.fold_in({"a": {"i10": 30, "novel": 9}, "b": {"i10": 30}})
    np.testing.assert_allclose(folded["a"], folded["b"], atol=1e-4)
    assert "'novel'" in caplog.text
    with pytest.raises(trainer.InputError, match="column 'novel' is not in the model"):
        model.fold_in({"a": {"novel": 9}})


def test_a_model_of_text_takes_no_rows():
    with pytest.raises(trainer.InputError, match="model of a table"):
        trainer.load(samples.text_model()).fold_in({"a": {"king": 1}})


@pytest.mark.parametrize("run", [tables.plays_run, tables.times_run])
def test_a_row_does_not_depend_on_the_rows_beside_it(run):
    model, drawn = run().model, tables.plays() if run is tables.plays_run else tables.times()
    new = tables.by_row(drawn.lines(drawn.values, slice(20, 100)))
    together = model.fold_in(new)
    for row in list(new)[::39]:
        np.testing.assert_allclose(model.fold_in({row: new[row]})[row], together[row], atol=1e-4)


def test_a_real_value_that_stands_twice_counts_twice(tmp_path):
    model = tables.times_run().model
    lines = [("once", "c0", 50.0), ("twice", "c0", 50.0), ("twice", "c0", 50.0)]
    rows = model.fold_in(tables.write(tmp_path / "new.csv", lines)).rows
    once, twice = rows.extras["deviations"] ** -2 - rows.extras["prior_precision"][:, None]
    np.testing.assert_allclose(twice, 2 * once, rtol=0.05)
