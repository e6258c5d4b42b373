"""The spectral start, against the dense PMI."""

import numpy as np
import pytest

import trainer
from trainer.fit.start.spectral import leading_eigenpairs, spectral_start


def smoothed_pmi(counts):
    matrix = counts.to_scipy().toarray()
    expected = np.outer(matrix.sum(1), matrix.sum(0)) / matrix.sum()
    return np.log((matrix + 1) / (expected + 1))


def test_at_full_rank_it_is_the_smoothed_pmi(text_counts):
    factors, signs = spectral_start(text_counts, dim=200)
    assert set(signs) == {-1, 1}
    np.testing.assert_allclose(factors * signs @ factors.T, smoothed_pmi(text_counts), atol=2e-3)


def test_other_words_are_placed_by_their_counts_with_the_landmarks():
    landmarks = 1024
    weights = 1 / np.arange(20, 2320)
    lines = np.random.default_rng(0).choice(2300, (4000, 20), p=weights / weights.sum())
    counts = trainer.count_tokens(lines.astype(str).tolist(), min_count=1, window=2)
    assert len(counts.rows) > 2 * landmarks
    factors, signs = spectral_start(counts, dim=5)
    pmi = smoothed_pmi(counts)[:, :landmarks]
    least_squares = np.linalg.lstsq(factors[:landmarks] * signs, pmi.T)[0].T
    assert factors == pytest.approx(least_squares, abs=1e-3)


@pytest.mark.parametrize(
    ("negatives", "expected"),
    [(4, [-30, -20, -9, -8]), (1, [-30, -20, 5, 6])],
)
def test_past_their_share_only_far_larger_negative_axes_are_kept(negatives, expected):
    values, _ = leading_eigenpairs(np.diag([5.0, -30, 1, -9, 6, -20, -8]), 4, negatives)
    assert sorted(values) == pytest.approx(expected)


def test_a_masked_cell_starts_as_independence_would_have_it(text_counts):
    training, test = text_counts.split(0.2)
    factors, signs = spectral_start(training, dim=200)
    pmi, is_held = factors * signs @ factors.T, test.to_scipy().toarray() > 0
    np.testing.assert_allclose(pmi[is_held], 0, atol=2e-3)
    is_seen = training.to_scipy().toarray() > 0
    np.testing.assert_allclose(pmi[is_seen], smoothed_pmi(training)[is_seen], atol=2e-3)
