"""The predictive distribution of cells, by position.

Under a posterior, θ·β is uncertain and close to normal. The distribution is then a mixture of the
likelihood over some values of θ·β, which are called nodes.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError
from trainer.model import distributions
from trainer.model.distributions.quantiles import NAMES as QUANTILE_NAMES
from trainer.model.factorization import Factorization
from trainer.model.probabilities import probabilistic_likelihood
from trainer.model.scorer import Cells, NamedParameters
from trainer.model.side import DEVIATIONS
from trainer.predict.state import Calibration, Curves

if TYPE_CHECKING:
    from trainer.model.distributions.arrays import Twin

# In standard deviations. Even steps, unlike Gauss-Hermite's, leave no gaps in the density where the
# likelihood is several times narrower than the posterior.
_NODES = np.linspace(-4.0, 4.0, 41)
_NODE_LOGITS = -(_NODES**2) / 2

# These bound the memory of a batch: the values in each of its arrays, and the factors of one side.
_VALUES_PER_BATCH = 2**18
_FACTORS_PER_BATCH = 2**20
# What one pair counts for without a posterior. With one, it has a value for each node.
_VALUES_PER_PAIR = 4

LOG_SCALE = "log_scale"
"""The shared parameter that sets the width of an interval, in a likelihood that has it."""

# The parameter of a scored row or column that says how many cells it was fitted to.
_CELLS = "trained_cells"
# The stored name of the log of a factor on a posterior's deviations. Calibration fits it, as a mean
# field misses how the factors covary.
_LOG_WIDENING = "log_doubt"


def tails(level: float) -> np.ndarray:
    """The cumulative probabilities at the two ends of a central interval."""
    if not 0 < level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.9, not {level:g}.")
    return np.array([1 - level, 1 + level]) / 2


class Predictive:
    """A trained model's likelihood with its learned parameters and its calibration, in float64.

    `cells` scores some pairs, and `distribution` or `twin` then gives their distributions.
    `batches` does both for any number of pairs. `rows` and `columns` are `[pairs]` positions.

    Attributes:
        kind: that of the model's data.
        likelihood: the model's.
        shared: the likelihood's shared parameters.
        batch_size: the most pairs that `cells` should be given.

    Raises:
        InputError: if the model has no probabilities.
    """

    def __init__(self, model: Factorization) -> None:
        specification = model.specification
        self._model = model
        self._curves = specification.state[Calibration].curves
        self.kind = specification.kind
        self.likelihood = probabilistic_likelihood(specification)
        self.shared: dict[str, Any] = {
            name: np.float64(value) for name, value in specification.likelihood.shared.items()
        }
        values_per_pair = len(_NODES) if model.has_posterior else _VALUES_PER_PAIR
        self.batch_size = _VALUES_PER_BATCH // values_per_pair

    @property
    def curved(self) -> tuple[str, ...]:
        """The parameters that calibration may give curves. Filled cells alone decide them."""
        candidates = self.likelihood.curved or self.likelihood.calibrated
        names = tuple(name for name in candidates if name in self.shared)
        if names and self._model.has_posterior and not self.likelihood.has_empty_loss:
            return (*names, _LOG_WIDENING)
        return names

    def with_curves(self, curves: Curves) -> Predictive:
        """The same with other curves. It takes the `cells` that this one has scored."""
        other = copy.copy(self)
        other._curves = curves
        return other

    def cells(self, rows: np.ndarray, columns: np.ndarray) -> Cells:
        """`[pairs]` cells, or under a posterior `[pairs, nodes]`, with θ·β at each node."""
        cells = self._with_key_cells(self._model.cells(rows, columns, np.float64), rows, columns)
        if not self._model.has_posterior:
            return dataclasses.replace(cells, shared=self.shared)
        deviations = np.sqrt(self._product_variances(rows, columns))
        return Cells(
            products=cells.products[:, None] + deviations[:, None] * _NODES,
            row=_with_node_axis(cells.row),
            column=_with_node_axis(cells.column),
            shared=self.shared,
            scorer=cells.scorer,
            pair=_with_node_axis(cells.pair),
        )

    def distribution(self, cells: Cells) -> Any:
        """The TFP distributions of some `cells`, as a batch of `[pairs]`."""
        tensors = distributions.with_tensorflow()
        cells = self._calibrated(cells)
        cells = dataclasses.replace(cells, products=tensors.tf.constant(cells.products))
        distribution = self._given_products(cells)
        if self._model.has_posterior:
            return tensors.Mixture(tensors.tfd.Categorical(_NODE_LOGITS), distribution)
        return distribution

    def twin(self, cells: Cells) -> Twin:
        """The same distributions on arrays. Only a likelihood without a twin needs TensorFlow."""
        cells = self._calibrated(cells)
        arrays = distributions.like(cells.products)
        twin = self._given_products(cells)
        if not isinstance(twin, arrays.Twin):
            twin = distributions.with_tensorflow().OnArrays(twin)
        if self._model.has_posterior:
            return arrays.Mixture(_NODE_LOGITS, twin)
        return twin

    def batches(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, Twin]]:
        """The twins of many pairs in bounded memory, each with the slice of its pairs."""
        for batch in self._slices(len(rows)):
            yield batch, self.twin(self.cells(rows[batch], columns[batch]))

    def sizes(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The `[pairs]` sizes of the predictions of many pairs, in bounded memory."""
        model = self._model
        sizes = []
        for batch in self._slices(len(rows)):
            cells = model.specification.scorer.pairs(
                model.rows.encode(rows[batch]), model.columns.encode(columns[batch]), self.shared
            )
            cells = self._with_key_cells(cells, rows[batch], columns[batch])
            sizes.append(self.likelihood.size(self._corrected_for_keys(cells)))
        return np.concatenate(sizes, dtype=np.float64)

    def spreads(self, row_cells: np.ndarray, column_cells: np.ndarray) -> Any:
        """The factors on the scale of pairs whose rows and columns have this many cells."""
        return np.exp(self._curves.added_for_keys({}, row_cells, column_cells).get(LOG_SCALE, 0.0))

    @property
    def _has_measured_quantiles(self) -> bool:
        return QUANTILE_NAMES[0] in self._curves.gains

    def _with_key_cells(self, cells: Cells, rows: np.ndarray, columns: np.ndarray) -> Cells:
        row = {**cells.row, _CELLS: self._model.rows.trained_cells(rows)}
        column = {**cells.column, _CELLS: self._model.columns.trained_cells(columns)}
        return dataclasses.replace(cells, row=row, column=column)

    def _corrected_for_keys(self, cells: Cells) -> Cells:
        shared = self._curves.added_for_keys(cells.shared, cells.row[_CELLS], cells.column[_CELLS])
        return dataclasses.replace(cells, shared=shared)

    def _size_of(self, cells: Cells) -> np.ndarray:
        """The `[pairs]` sizes of the predictions; under a posterior `[pairs, 1]`, at its mean."""
        if self._model.has_posterior:
            cells = dataclasses.replace(cells, products=_middle_node(cells.products))
        return self.likelihood.size(cells)

    def _slices(self, count: int) -> Iterator[slice]:
        dim = self._model.rows.factors.shape[1]
        size = min(self.batch_size, max(1, _FACTORS_PER_BATCH // dim))
        return (slice(start, start + size) for start in range(0, count, size))

    def _product_variances(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The `[pairs]` posterior variances of θ·β, whose factors are all independent."""
        model = self._model
        theta = model.rows.factors[rows].astype(float)
        beta = model.columns.factors[columns]
        theta_variances = model.rows.extras[DEVIATIONS][rows] ** 2
        beta_variances = model.columns.extras[DEVIATIONS][columns] ** 2
        due_to_theta = np.vecdot(theta_variances, beta**2 + beta_variances)
        due_to_beta = np.vecdot(theta**2, beta_variances)
        return due_to_theta + due_to_beta

    def _calibrated(self, cells: Cells) -> Cells:
        """The cells with the curves applied, so that each has shared parameters to itself."""
        cells = self._corrected_for_keys(cells)
        if self._curves.gains:
            sizes = self._size_of(cells)
            shared = dict(cells.shared)
            if self._has_measured_quantiles:  # they were measured from the trend
                shared |= dict.fromkeys(QUANTILE_NAMES, self.likelihood.trend(sizes))
            cells = dataclasses.replace(cells, shared=self._curves.added_to(shared, sizes))
        if self._model.has_posterior and _LOG_WIDENING in cells.shared:
            mean = _middle_node(cells.products)
            widened = mean + (cells.products - mean) * np.exp(cells.shared[_LOG_WIDENING])
            cells = dataclasses.replace(cells, products=widened)
        return cells

    def _given_products(self, cells: Cells) -> Any:
        """The distribution at each θ·β: on arrays or on tensors, as the products are."""
        if not self._has_measured_quantiles:
            return self.likelihood.distribution(cells)
        quantiles = np.stack([cells.shared[name] for name in QUANTILE_NAMES], axis=-1)
        if self._curves.by_row.gains:
            medians = quantiles[..., len(QUANTILE_NAMES) // 2, None]
            spreads = self.spreads(cells.row[_CELLS], cells.column[_CELLS])
            quantiles = medians + (quantiles - medians) * spreads[..., None]
        family = distributions.like(cells.products).MeasuredCounts
        return family(cells.log_rate, quantiles, self.likelihood.is_whole)


def _with_node_axis(parameters: NamedParameters) -> NamedParameters:
    return {name: values[:, None] for name, values in parameters.items()}


def _middle_node(products: np.ndarray) -> np.ndarray:
    """The `[pairs, 1]` posterior means among `[pairs, nodes]` products."""
    return products[:, len(_NODES) // 2, None]
