"""The test of change, against every permutation, and on text in which nothing changes."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trainer
from trainer.usage.periods import permutation


def statistic(one, other):
    def within(points):
        return np.mean([a @ b for a, b in itertools.combinations(points, 2)])

    return within(one) + within(other) - 2 * one.mean(axis=0) @ other.mean(axis=0)


@pytest.mark.parametrize(("size", "first"), [(4, 2), (5, 2), (9, 3), (10, 5), (10, 7)])
def test_the_moments_are_those_of_all_permutations(size, first):
    points = np.random.default_rng(size).exponential(size=(size, 4))
    statistics = np.array(
        [
            statistic(points[list(chosen)], np.delete(points, chosen, axis=0))
            for chosen in itertools.combinations(range(size), first)
        ]
    )
    assert statistics.mean() == pytest.approx(0, abs=1e-12)
    expected = statistics[0], np.mean(statistics**2), np.mean(statistics**3)
    products = permutation.centred_products(points.astype("f4"))
    np.testing.assert_allclose(permutation.moments(products, first), expected, rtol=1e-3)


def test_no_p_value_is_below_that_of_the_rarest_permutation():
    p_values = permutation.upper_tail(
        values=np.array([50.0, 50, 0]),
        variances=np.array([1.0, 1, 0]),
        third_moments=np.array([1.0, 1, 0]),
        first_sizes=np.array([5, 5, 5]),
        second_sizes=np.array([5, 6, 5]),
    )
    np.testing.assert_allclose(p_values, [1 / 126, 1 / 462, 1])


@pytest.mark.parametrize(("document", "speeches"), [("speech", 120), ("speech", 1500), (None, 120)])
def test_p_values_are_uniform_with_given_documents_or_with_runs_of_rows(document, speeches):
    """Each speech favours some words. With many speeches, they are tested in groups."""
    random, words = np.random.default_rng(0), [f"w{n}" for n in range(400)]
    tastes = random.dirichlet(np.full(400, 0.1), speeches)
    rows = [
        (speech, speech % 3 == 0, " ".join(random.choice(words, 12, p=taste)))
        for speech, taste in enumerate(tastes)
        for _ in range(max(7200 // speeches, 10))
    ]
    frame = pd.DataFrame(rows, columns=["speech", "late", "text"])
    counts = trainer.count_text(frame, text_column="text", periods="late", document=document)
    untrained = trainer.Model.open(trainer.MatrixFactorization(counts, dim=16).factorization())
    found = np.array([change.p_value for change in untrained.change(top=400)])
    assert len(found) > 300
    assert 0.02 < np.mean(found < 0.05) < 0.09
    side = "two-sided" if document else "greater"  # runs may err towards larger p-values
    assert stats.kstest(found, "uniform", alternative=side).statistic < 0.1
