import dataclasses

import numpy as np
import pytest
from scipy import special

import trainer
from tests.trainer import samples
from trainer.evaluation import objectives
from trainer.evaluation.objectives import SkipGramObjective
from trainer.model.factorization import Factorization
from trainer.model.side import Side


@pytest.fixture(params=["text", "table"])
def counts(request, text_counts, monkeypatch):
    monkeypatch.setattr(objectives, "_SCORED_AT_ONCE", 700)  # several blocks, the last one short
    monkeypatch.setattr(objectives, "_CACHED_AT_ONCE", 250)
    if request.param == "text":
        return text_counts
    return trainer.count_table(np.random.default_rng(0).poisson(0.9, (50, 30)))


def by_definition(x, products, shift):
    """The thesis's formulas, on dense matrices."""
    if not shift:
        return (x * special.log_softmax(products, axis=1)).sum()
    expected = special.log_expit(-products) @ (x.sum(axis=0) / x.sum())
    return (x * (special.log_expit(products) + shift * expected[:, None])).sum()


def model_with(counts, factors, shift):
    """Its biases are those of `svd` and `sgns`, so that its products are what the thesis scores."""
    sums = [side.sums for side in counts.marginals]
    biases = [np.log(sums[0]), np.log(shift * sums[1] / sums[1].sum())] if shift else [0, 0]
    sides = zip((counts.rows, counts.columns), factors, biases, strict=True)
    return Factorization(
        *(
            Side(keys.keys, vectors, vectors, bias + np.zeros(len(vectors)), keys.frequencies)
            for keys, vectors, bias in sides
        ),
        samples.table_factors().specification,
    )


@pytest.mark.parametrize("shift", [0, 1, 5])
def test_values_are_those_of_the_definition(counts, shift):
    x, objective = counts.to_scipy().toarray(), SkipGramObjective(counts, shift)
    expected = shift * np.outer(x.sum(axis=1), x.sum(axis=0)) / x.sum() if shift else 1
    best = np.log(np.maximum(x / expected, 1e-40))
    assert objective.optimum == pytest.approx(by_definition(x, best, shift))
    assert objective.clipped == pytest.approx(by_definition(x, np.maximum(best, 0), shift))

    random = np.random.default_rng(1)
    for size in (0.5, 8.0):  # the second has products whose exponential overflows
        factors = [random.normal(0, size, (keys, 4)) for keys in counts.shape]
        value = objective.of(model_with(counts, factors, shift))
        assert value == pytest.approx(by_definition(x, factors[0] @ factors[1].T, shift), rel=1e-5)
        assert objective.deviation(value) == pytest.approx(100 * (value / objective.optimum - 1))
        assert value < objective.optimum


def test_a_model_is_scored_by_its_log_counts_whatever_its_own_shift(counts):
    factors = [np.random.default_rng(1).normal(size=(keys, 4)) for keys in counts.shape]
    value = SkipGramObjective(counts, 15).of(model_with(counts, factors, 3))
    products = factors[0] @ factors[1].T - np.log(15 / 3)
    assert value == pytest.approx(
        by_definition(counts.to_scipy().toarray(), products, 15), rel=1e-5
    )


def test_other_keys_held_out_cells_and_a_negative_shift_are_refused(text_counts):
    model = model_with(text_counts, [np.zeros((keys, 2)) for keys in text_counts.shape], 1)
    renamed = dataclasses.replace(model.rows, keys=model.rows.keys[::-1])
    with pytest.raises(trainer.InputError, match="other rows or columns"):
        SkipGramObjective(text_counts, 1).of(dataclasses.replace(model, rows=renamed))
    with pytest.raises(trainer.InputError, match="held out"):
        SkipGramObjective(text_counts.split(0.2)[0], 1)
    with pytest.raises(trainer.InputError, match="from 0 up"):
        SkipGramObjective(text_counts, -1)
