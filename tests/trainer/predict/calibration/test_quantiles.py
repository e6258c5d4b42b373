"""Measured quantiles, against fresh draws from the distribution that they were measured on."""

import numpy as np
import pytest

from trainer.model.distributions.arrays import MeasuredCounts
from trainer.predict.calibration.quantiles import find_quantiles

pytestmark = pytest.mark.quick


def covered(sizes, counts, level, whole):
    """Measures on the first half. Whether each count of the second is in its interval, by size."""
    seen_sizes, fresh_sizes = np.split(sizes, 2)
    seen, fresh = np.split(counts, 2)
    curves = find_quantiles(seen_sizes, seen, trends=seen_sizes, whole=whole)
    gains = curves.added_to({}, fresh_sizes)
    quantiles = np.stack(list(gains.values()), axis=-1) + fresh_sizes[:, None]
    surely_filled = np.full(len(fresh), 30.0)
    twin = MeasuredCounts(surely_filled, quantiles, whole)
    lower, upper = twin.inverse_survival(np.array([[1 + level], [1 - level]]) / 2)
    return ((lower <= fresh) & (fresh <= upper))[np.argsort(fresh_sizes)]


def test_quantiles_follow_a_spread_and_a_tail_that_grow_with_size():
    random = np.random.default_rng(0)
    sizes = random.uniform(5, 10, 60_000)
    errors = (sizes - 4) / 5 * random.laplace(size=len(sizes)) + 0.3 * (sizes - 5)
    counts = np.maximum(np.exp(sizes + errors).round(), 1)

    def by_tenth(level):
        return covered(sizes, counts, level, whole=True).reshape(10, -1).mean(axis=1)

    np.testing.assert_allclose(by_tenth(0.9), 0.9, atol=0.025)
    assert by_tenth(0.999).min() >= 0.997


@pytest.mark.parametrize(("window", "least"), [(1, 1.0), (2, 1.0), (5, 1.0), (10, 0.88)])
def test_an_interval_never_drops_a_large_lump_of_weighted_counts(window, least):
    counts = 1 / np.random.default_rng(0).integers(1, window + 1, 40_000)
    sizes = np.zeros(len(counts))
    assert covered(sizes, counts, 0.9, whole=window == 1).mean() >= least
    assert covered(sizes, counts, 0.95, whole=window == 1).all()
