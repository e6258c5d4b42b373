"""The test of change, against every deal written out, and on text in which nothing changes."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trainer
from tests.trainer import samples
from trainer.usage.periods import permutation


def statistic(one, other):
    def within(points):
        return np.mean([a @ b for a, b in itertools.combinations(points, 2)])

    return within(one) + within(other) - 2 * one.mean(axis=0) @ other.mean(axis=0)


@pytest.mark.parametrize(("size", "first"), [(4, 2), (5, 2), (9, 3), (10, 5), (10, 7)])
def test_the_moments_are_those_of_all_deals(size, first):
    points = np.random.default_rng(size).exponential(size=(size, 4))
    deals = np.array(
        [
            statistic(points[list(own)], np.delete(points, own, axis=0))
            for own in itertools.combinations(range(size), first)
        ]
    )
    assert deals.mean() == pytest.approx(0, abs=1e-12)
    expected = deals[0], np.mean(deals**2), np.mean(deals**3)
    np.testing.assert_allclose(permutation.moments(points.astype("f4"), first), expected, rtol=1e-3)


def test_no_p_value_is_below_that_of_the_rarest_deal():
    own = np.array([[50.0, 50, 0], [1, 1, 0], [1, 1, 0], [5, 5, 5], [5, 6, 5]])
    np.testing.assert_allclose(permutation.upper_tail(*own), [1 / 126, 1 / 462, 1])


@pytest.mark.parametrize(("document", "speeches"), [("speech", 120), ("speech", 1500), (None, 120)])
def test_p_values_are_uniform_only_if_documents_are_dealt_whole(document, speeches):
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
    side = dataclasses.replace(
        samples.side(counts.rows.keys, 0), frequencies=counts.rows.frequencies
    )
    frequencies = np.array([own.rows.frequencies for own in counts.periods])
    found = permutation.compare(side, counts.transcript, (0, 1), frequencies).p_values
    found = found[~np.isnan(found)]
    assert len(found) > 300
    if document:
        assert 0.02 < np.mean(found < 0.05) < 0.09
        assert stats.kstest(found, "uniform").statistic < 0.1
    else:
        assert np.mean(found < 0.05) > 0.5
