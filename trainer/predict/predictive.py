"""The predictive distribution of cells, by position."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError
from trainer.model import distributions
from trainer.model.distributions.quantiles import NAMES
from trainer.model.factorization import Factorization
from trainer.model.probabilities import check_values, probabilistic_likelihood
from trainer.model.scorer import Cells
from trainer.predict.curves import Calibration

if TYPE_CHECKING:
    from trainer.model.distributions.arrays import Twin

# A posterior's θ·β is close to normal. Even steps, unlike Gauss-Hermite's, leave no gaps in the
# density where the likelihood is several times narrower than that.
_NODES = np.linspace(-4.0, 4.0, 41)
_LOGITS = -(_NODES**2) / 2
_NUMBERS_AT_ONCE, _FACTORS_AT_ONCE = 2**18, 2**20
# The log of a factor on a posterior's deviations. A mean field misses how the factors covary.
_DOUBT = "log_doubt"


class Predictive:
    """A trained model's likelihood with its learned numbers, in float64."""

    def __init__(self, model: Factorization, posterior: bool = True) -> None:
        """With `posterior=False`, a posterior's mean stands for all of it."""
        own, self.kind = model.specification, model.specification.kind
        self.likelihood = probabilistic_likelihood(own)
        self._curves = own.state[Calibration].curves
        self._is_measured = NAMES[0] in self._curves.gains
        self.shared: dict[str, Any] = {n: np.float64(x) for n, x in own.likelihood.shared.items()}
        self.rows, self.columns, self._model = model.rows, model.columns, model
        self.has_posterior = posterior and "deviations" in self.rows.extras
        self.batch_size = _NUMBERS_AT_ONCE // (len(_NODES) if self.has_posterior else 4)

    def cells(self, rows: np.ndarray, columns: np.ndarray) -> Cells:
        """`[pairs]` cells, or under a posterior `[pairs, nodes]`, with θ·β at each node."""
        cells = self._model.cells(rows, columns, np.float64)
        cells = dataclasses.replace(cells, shared=self.shared)
        if not self.has_posterior:
            return cells
        theta, beta = self.rows.factors[rows].astype(float), self.columns.factors[columns]
        of_theta = self.rows.extras["deviations"][rows] ** 2
        of_beta = self.columns.extras["deviations"][columns] ** 2
        variances = np.vecdot(of_theta, beta**2 + of_beta) + np.vecdot(theta**2, of_beta)
        grid = cells.products[:, None] + np.sqrt(variances)[:, None] * _NODES
        row, column, pair = (
            {name: x[:, None] for name, x in own.items()}
            for own in (cells.row, cells.column, cells.pair)
        )
        return Cells(grid, row, column, self.shared, cells.scorer, pair)

    @property
    def curved(self) -> tuple[str, ...]:
        """The numbers that calibration may correct by size. Filled cells alone must decide them."""
        own = self.likelihood
        names = tuple(name for name in own.curved or own.calibrated if name in self.shared)
        return (
            (*names, _DOUBT) if names and self.has_posterior and not own.has_empty_loss else names
        )

    def size_of(self, cells: Cells) -> np.ndarray:
        """`[pairs]` sizes of the predictions, or under a posterior `[pairs, 1]`, at its mean."""
        if self.has_posterior:
            cells = dataclasses.replace(cells, products=_middle(cells.products))
        return self.likelihood.size(cells)

    def sizes(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The same of many pairs, as `[pairs]`."""
        parts = (
            self._model.specification.scorer.pairs(
                self.rows.encode(rows[part]), self.columns.encode(columns[part]), self.shared
            )
            for part in self._parts(len(rows))
        )
        return np.concatenate([self.likelihood.size(cells) for cells in parts], dtype=np.float64)

    def distribution(self, cells: Cells) -> Any:
        """A batch of `[pairs]` TFP distributions. Under a posterior, each is a mixture over θ·β."""
        tensors, cells = distributions.with_tensorflow(), self._calibrated(cells)
        products = tensors.tf.constant(cells.products)
        own = self._distribution(dataclasses.replace(cells, products=products))
        return tensors.Mixture(tensors.tfd.Categorical(_LOGITS), own) if self.has_posterior else own

    def twin(self, cells: Cells) -> "Twin":
        """The same on arrays."""
        cells = self._calibrated(cells)
        arrays, own = distributions.like(cells.products), self._distribution(cells)
        if not isinstance(own, arrays.Twin):
            own = distributions.with_tensorflow().OnArrays(own)
        return arrays.Mixture(_LOGITS, own) if self.has_posterior else own

    def batches(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, "Twin"]]:
        """The twins of many pairs, in bounded memory."""
        for part in self._parts(len(rows)):
            yield part, self.twin(self.cells(rows[part], columns[part]))

    def check_values(self, values: np.ndarray) -> None:
        """Refuse values that the model cannot give a probability. NaN is a missing value."""
        check_values(self._model.specification, values)

    def _distribution(self, cells: Cells) -> Any:
        if not self._is_measured:
            return self.likelihood.distribution(cells)
        quantiles = np.stack([cells.shared[name] for name in NAMES], axis=-1)
        family = distributions.like(cells.products).MeasuredCounts
        return family(cells.score, quantiles, self.likelihood.is_whole)

    def _parts(self, count: int) -> Iterator[slice]:
        step = min(self.batch_size, max(1, _FACTORS_AT_ONCE // self.rows.factors.shape[1]))
        return (slice(at, at + step) for at in range(0, count, step))

    def _calibrated(self, cells: Cells) -> Cells:
        if self._curves.gains:
            sizes = self.size_of(cells)
            trends = dict.fromkeys(NAMES, self.likelihood.trend(sizes)) if self._is_measured else {}
            shared = self._curves.added_to({**cells.shared, **trends}, sizes)
            cells = dataclasses.replace(cells, shared=shared)
        if self.has_posterior and _DOUBT in cells.shared:
            mean = _middle(cells.products)
            products = mean + (cells.products - mean) * np.exp(cells.shared[_DOUBT])
            cells = dataclasses.replace(cells, products=products)
        return cells


def _middle(nodes: np.ndarray) -> np.ndarray:
    return nodes[:, len(_NODES) // 2, None]


def tails(level: float) -> np.ndarray:
    """The probabilities at the ends of a central interval."""
    if not 0 < level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.9, not {level:g}.")
    return np.array([1 - level, 1 + level]) / 2
