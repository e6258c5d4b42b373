"""Fits new rows of a table against a model's columns, which stay as they are."""

import dataclasses
import functools
import logging
from typing import Any, TypeVar

import numpy as np

from trainer.counting.cells import make_cells, make_events, summed
from trainer.errors import InputError
from trainer.model.encoder import Encoded, TableEncoder
from trainer.model.factorization import Factorization, as_lists
from trainer.model.matching import read_like
from trainer.model.prior import PRECISION, GaussianPrior
from trainer.model.probabilities import check_values, probabilistic_likelihood
from trainer.model.record import Record
from trainer.model.scorer import TERMS, NamedParameters
from trainer.model.side import Side
from trainer.reading.table import Table
from trainer.recommend.folding.minimizer import minimize
from trainer.recommend.folding.row_loss import RowLoss
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.past import summarize_past
from trainer.recommend.signals.stored import StoredPast

SomeModel = TypeVar("SomeModel", bound=Factorization)

logger = logging.getLogger(__name__)

_SCORES_AT_ONCE = 2**20
_MOST_ROWS_AT_ONCE = 64
# Training centres a bias's prior on the row's own marginal. Here the row's cells find that level.
_COUNT_BIAS_PRECISION = 0.01


def fold_in(model: SomeModel, source: Any, **options: Any) -> SomeModel:
    """A model of a table's new rows and the same columns. See `Model.fold_in`."""
    table = read_like(model, source, options)
    if model.config.vectors.power is not None:
        raise InputError("A model trained with --power cannot take new rows. Train without it.")
    fitter = _RowFitter(model)
    cells, events = _cells_and_events(model, table)
    check_values(model.specification, cells["value"])
    _warn_of_blank_rows(table, cells)

    count = len(table.row_keys)
    seen = as_lists(cells["row"], cells["column"], count)
    extras = fitter.fit(cells, seen[0])
    factors = extras.pop("factors")
    biases = extras.pop("bias")
    if model.part(StoredPast):
        of_cells, of_rows = summarize_past(cells, events, count, blend_of(model))
        model = model.with_parts(StoredPast(of_cells))
        extras |= of_rows

    sizes = np.diff(seen[0]).astype(np.float64)
    rows = Side(table.row_keys, factors, factors, biases, sizes, extras, model.rows.noun)
    model = dataclasses.replace(model, rows=rows, seen=seen, data=None, place=None)
    return model.with_parts(Record(cells["value"], events))


def _cells_and_events(model: Factorization, table: Table) -> tuple[np.ndarray, np.ndarray | None]:
    """The table's cells in the model's columns, by row; and for a log's model, its events."""
    columns = model.columns.resolve(table.column_keys)[table.columns]
    is_known = columns >= 0
    if not is_known.all():
        unknown_key = table.column_keys[table.columns[is_known.argmin()]]
        if not is_known.any():
            model.columns.locate([unknown_key])  # raises, and suggests keys that are spelled alike
        message = "%d of %d cells are left out, as the model lacks their columns, such as %r."
        logger.warning(message, (~is_known).sum(), len(columns), unknown_key)
    cells = make_cells(table.rows, columns, table.values)[is_known]

    now = blend_of(model).now
    events = None
    if now is not None:  # lines without a time are of now, and later ones count as such
        times = np.full(len(cells), now) if table.times is None else table.times[is_known]
        events = make_events(cells, times)
    if model.specification.kind.absent_is_zero:
        return summed(cells), events
    return cells[np.argsort(cells["row"], kind="stable")], events


def _warn_of_blank_rows(table: Table, cells: np.ndarray) -> None:
    count = len(table.row_keys)
    blank = np.setdiff1d(np.arange(count), cells["row"])
    if len(blank):
        message = "%d of %d rows have no cell left, such as %r. Their answers are not their own."
        logger.warning(message, len(blank), count, table.row_keys[blank[0]])


class _RowFitter:
    """Finds the most probable weights of new rows."""

    def __init__(self, model: Factorization) -> None:
        specification = model.specification
        self._likelihood = probabilistic_likelihood(specification)
        self._scorer = specification.scorer  # θ is fitted as in training, on μ alone
        self._columns = model.columns.encode(slice(None), np.float64)
        self._has_posterior = "deviations" in model.rows.extras

        shared = specification.likelihood.shared
        if blend_of(model).horizon:  # in a log, calibration has made the sizes those of the horizon
            shared = specification.trained_shared
        self._shared = {name: np.float64(value) for name, value in shared.items()}

        # The prior's precision grows with a power of a row's cells.
        trained = dict(model.rows.parameters)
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
            scaled = minimize(functools.partial(objective, shared), scaled)
        rows = self._encode(scaled * units)

        fitted = {**rows.parameters, "factors": rows.factors, PRECISION: precision}
        if self._has_posterior:
            information = np.maximum(loss.curvatures(rows, self._shared), 0)
            fitted["deviations"] = (precision[:, None] + information) ** -0.5
            fitted["vector_deviations"] = fitted["deviations"]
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
