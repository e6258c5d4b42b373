"""Finds the weights of new rows, while the columns stay as they are."""

import functools
from typing import Any

import numpy as np

from trainer.model.encoder import Encoded, TableEncoder
from trainer.model.factorization import Factorization
from trainer.model.folding.minimizer import MOST_STEPS, minimize
from trainer.model.folding.row_loss import RowLoss
from trainer.model.prior import PRECISION, GaussianPrior
from trainer.model.probabilities import probabilistic_likelihood
from trainer.model.scorer import TERMS, NamedParameters
from trainer.model.side import DEVIATIONS, HELD_OUT, VECTOR_DEVIATIONS

_SCORES_AT_ONCE = 2**20
_MOST_ROWS_AT_ONCE = 64
# Training centres a bias's prior on the row's own marginal. Here the row's cells find that level.
_COUNT_BIAS_PRECISION = 0.01


class RowFitter:
    """Finds the most probable weights of new rows.

    Args:
        is_dated: whether the model is that of a log.
        most_steps: of each search.
    """

    def __init__(self, model: Factorization, is_dated: bool, most_steps: int = MOST_STEPS) -> None:
        specification = model.specification
        self._most_steps = most_steps
        self._likelihood = probabilistic_likelihood(specification)
        self._scorer = specification.scorer  # θ is fitted as in training, on μ alone
        self._columns = model.columns.encode(slice(None), np.float64)
        self._has_posterior = model.has_posterior

        shared = specification.likelihood.shared
        if is_dated:  # calibration has made the sizes those of the horizon
            shared = specification.trained_shared
        self._shared = {name: np.float64(value) for name, value in shared.items()}

        # The prior's precision grows with a power of a row's cells.
        trained = dict(model.rows.parameters)
        trained.pop(HELD_OUT, None)
        self._prior_power = specification.likelihood.prior_power
        growth = np.maximum(model.rows.frequencies, 1) ** self._prior_power
        self._unit_precision = np.median(trained.pop(PRECISION) / growth)

        # A new row is a typical trained one, plus its offsets.
        self._typical = np.array([[np.median(array) for array in trained.values()]], np.float64)
        offsets = dict(self._likelihood.offsets)
        for name in self._scorer.terms:
            offsets.update(TERMS[name].offsets)
        if self._likelihood.has_empty_loss:
            offsets["bias"] = _COUNT_BIAS_PRECISION
        self._encoder = TableEncoder(model.dim, offsets, tuple(trained))
        self._prior = GaussianPrior(self._encoder)

    def fit(self, cells: np.ndarray, starts: np.ndarray) -> dict[str, np.ndarray]:
        """The rows' `factors`, `bias` and extras, in float32.

        Args:
            cells: row `i` has `cells[starts[i]:starts[i + 1]]`.
        """
        count = len(starts) - 1
        affordable = _SCORES_AT_ONCE // len(self._columns.factors)
        batch_size = int(np.clip(affordable, 1, _MOST_ROWS_AT_ONCE))
        batches = []
        for first in range(0, count, batch_size):
            stop = min(first + batch_size, count)
            batch_cells = cells[starts[first] : starts[stop]].copy()
            batch_cells["row"] -= first
            batches.append(self._fit_batch(batch_cells, stop - first))
        return {
            name: np.concatenate([batch[name] for batch in batches], dtype=np.float32)
            for name in batches[0]
        }

    def _fit_batch(self, cells: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """Fits `count` rows, which `cells` counts from 0."""
        sizes = np.bincount(cells["row"], minlength=count)
        precision = self._unit_precision * np.maximum(sizes, 1) ** self._prior_power
        units = self._units(cells, sizes, precision)
        loss = RowLoss(self._likelihood, self._scorer, self._columns, cells)

        def objective(
            shared: NamedParameters, indices: np.ndarray, scaled: np.ndarray
        ) -> tuple[Any, Any]:
            weights = scaled * units[indices]
            rows = self._encode(weights)
            losses, gradients = loss.with_gradients(indices, rows, shared, self._encoder.offsets)
            losses -= self._prior.log_density(weights, precision[indices]).sum(1)
            gradients -= self._prior.gradient(weights, precision[indices])
            return losses, gradients * units[indices]

        scaled = np.zeros(units.shape)
        for shared in self._likelihood.relaxations(self._shared):
            scaled = minimize(functools.partial(objective, shared), scaled, self._most_steps)
        rows = self._encode(scaled * units)

        fitted = {**rows.parameters, "factors": rows.factors, PRECISION: precision}
        if self._has_posterior:
            information = np.maximum(loss.curvatures(rows, self._shared), 0)
            fitted[DEVIATIONS] = (precision[:, None] + information) ** -0.5
            fitted[VECTOR_DEVIATIONS] = fitted[DEVIATIONS]
        return fitted

    def _units(self, cells: np.ndarray, sizes: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """`[rows, width]` units of the weights, in which every row has about the same curvature."""
        squares = self._columns.factors[cells["column"]] ** 2
        mean_squares = np.sum(squares, axis=0) / max(1, len(cells))
        of_one_cell = [*mean_squares, *np.ones(len(self._encoder.offsets))]
        of_likelihood = np.outer(sizes, of_one_cell)
        of_prior = -self._prior.gradient(np.ones(of_likelihood.shape), precision)
        return (of_likelihood + of_prior) ** -0.5

    def _encode(self, weights: np.ndarray) -> Encoded:
        return self._encoder.encode(weights, self._typical.repeat(len(weights), 0))
