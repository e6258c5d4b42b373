"""Fits the `RateLink` that turns a blend's scores into probabilities that hold."""

import math

import numpy as np
import scipy.optimize

from trainer.model.factorization import Factorization, listed_cells
from trainer.recommend.signals.blend import RateLink
from trainer.recommend.signals.scorer import all_scores
from trainer.recommend.tuning.splits import Validation

# Rows are sampled until they have about this many cells, filled or empty.
_MOST_CELLS = 2**24
# Cells are counted in narrow bins of their scores.
_LOWEST_SCORE = -30.0
_BIN_WIDTH = 0.05
_BINS = 800

# Of the shift, the slope and the dispersion: the prior's means and precisions, and the bounds.
_PRIOR_MEANS = np.array([0.0, 1.0, 0.0])
_PRIOR_PRECISIONS = np.array([4.0, 25.0, 0.25])
_BOUNDS = ((-5.0, 5.0), (0.25, 4.0), (0.0, 20.0))


def find_rate_link(model: Factorization, split: Validation) -> RateLink:
    """The link that makes the split's test most probable, for a blended model of its training."""
    cells, filled = _count_by_score(model, split)
    scores = _LOWEST_SCORE + _BIN_WIDTH * (np.arange(_BINS) + 0.5)

    def loss(parameters: np.ndarray) -> float:
        rates = np.exp(RateLink(*parameters).log_rate(scores))
        # See `regress` for the odds of a cell where only a share of the filled ones is tested.
        log_odds = math.log(split.share) + rates + np.log(-np.expm1(-rates))
        losses = filled * np.logaddexp(0, -log_odds) + (cells - filled) * np.logaddexp(0, log_odds)
        return losses.sum() + _PRIOR_PRECISIONS @ (parameters - _PRIOR_MEANS) ** 2 / 2

    start = np.array([0.0, 1.0, 0.5])
    return RateLink(*scipy.optimize.minimize(loss, start, bounds=_BOUNDS, tol=1e-10).x.tolist())


def _count_by_score(model: Factorization, split: Validation) -> tuple[np.ndarray, np.ndarray]:
    """For each bin: the tested cells of some rows, and how many of those the test has filled."""
    assert model.seen is not None
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(model.rows.frequencies))
    rows = np.sort(shuffled[: 1 + _MOST_CELLS // len(model.columns)])
    test = split.test.to_scipy()

    cells, filled = np.zeros((2, _BINS))
    for batch, scores in all_scores(model, rows):
        bins = np.clip((scores - _LOWEST_SCORE) / _BIN_WIDTH, 0, _BINS - 1).astype(np.int16)
        is_tested = np.tile(model.columns.frequencies > 0, (len(batch), 1))
        if not split.horizon:  # without time, a cell that training saw cannot be in the test
            is_tested[listed_cells(model.seen, batch)] = False
        in_test = test[batch].nonzero()
        cells += np.bincount(bins[is_tested], minlength=_BINS)
        filled += np.bincount(bins[in_test], is_tested[in_test], _BINS)
    return cells, filled
