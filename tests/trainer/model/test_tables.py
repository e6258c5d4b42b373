"""The likelihoods of tables find the parameters that their data was drawn with."""

import numpy as np
import pytest
import scipy.sparse

import trainer
from tests.trainer import tables


def test_counts_give_back_their_skewness_and_scale():
    likelihood = tables.plays_run().model.specification.likelihood
    learned = likelihood.learned
    assert likelihood.settings["discrete"]
    assert learned["skewness"] == pytest.approx(tables.PLAYS["skewness"], abs=0.015)
    assert learned["scale"] == pytest.approx(tables.PLAYS["scale"], rel=0.1)


def test_a_posterior_of_real_values_gives_back_the_scale_and_most_of_the_skewness():
    learned = tables.times_run().model.specification.likelihood.learned
    # Its draws add symmetric noise, and here a key has few cells.
    assert learned["skewness"] == pytest.approx(tables.TIMES["skewness"], rel=0.2)
    assert learned["scale"] == pytest.approx(tables.TIMES["scale"], rel=0.05)


def test_a_student_t_base_finds_its_tails_in_any_units():
    random, drawn = np.random.default_rng(0), tables.times()
    noise = tables.skewed(random.standard_t(5, drawn.scores.shape), 0.1)
    values = trainer.count_table(1e-6 * (drawn.scores + noise), real=True)
    model = trainer.MatrixFactorization(values, tables.RANK, "real")
    model.compile()
    model.fit(values.dataset(block_size=100), verbose=0)
    learned = model.factorization().specification.likelihood.learned
    assert learned["skewness"] == pytest.approx(0.1, abs=0.015)
    assert learned["df"] == pytest.approx(5, abs=1)
    assert learned["scale"] == pytest.approx(1e-6, rel=0.1)


def test_missing_cells_are_filled_in_and_not_taken_for_zeros():
    model, drawn = tables.times_run().model, tables.times()
    scores = np.array([model.score(row, drawn.columns) for row in drawn.rows])
    errors = (scores - drawn.scores)[np.isnan(drawn.values)]
    assert np.median(abs(errors)) < 0.3 * tables.TIMES["scale"]


def test_missing_cells_cost_nothing():
    diagonal = trainer.count_table(scipy.sparse.diags_array(np.arange(1.0, 20_001)), real=True)
    shards = diagonal.dataset().shards
    assert shards.layout.draws == 0
    assert len(shards) <= 64


def test_weighted_counts_get_a_density():
    counts = trainer.count_table(np.array([[1.5, 0], [2, 3]]))
    assert not trainer.MatrixFactorization(counts, 2).model_config.likelihood_settings.discrete


def test_a_table_of_one_value_is_refused():
    with pytest.raises(trainer.InputError, match="Every value is 3"):
        trainer.MatrixFactorization(trainer.count_table(np.full((4, 4), 3.0), real=True), 2, "real")


def test_real_values_too_far_from_zero_for_float32_are_refused():
    values = trainer.count_table(1.7e9 + np.arange(12.0).reshape(3, 4), real=True)
    with pytest.raises(trainer.InputError, match="Subtract"):
        trainer.MatrixFactorization(values, likelihood="real")
