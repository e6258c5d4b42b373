"""Fits new rows of a table against a model's columns, which stay as they are."""

import copy
import dataclasses
import logging
from typing import Any

import numpy as np
import scipy.optimize
import tensorflow as tf

from trainer.answers.matching import read_like
from trainer.answers.predictive import Predictive, numbers_of
from trainer.answers.ranking import as_lists
from trainer.counting.cells import make_cells
from trainer.errors import InputError
from trainer.likelihoods.base import HIDDEN, Cells
from trainer.saved import sphere
from trainer.saved.model import Model
from trainer.training.objective import PRECISION

logger = logging.getLogger(__name__)

_SCORES_AT_ONCE = 2**20
_MOST_ROWS_AT_ONCE = 64
# Training centres a bias's prior on the row's own marginal. Here the row's cells find that level.
_COUNT_BIAS_PRECISION = 0.01
# A narrow, heavy-tailed likelihood has many optima, so the search starts with a wider one.
_WIDENINGS = (4.0, 2.0, 0.0)
_STOPPING = {"maxiter": 500, "ftol": 1e-9, "gtol": 1e-3}


def fold_in(model: Model, source: Any, **options: Any) -> Model:
    """A model of the new rows and the same columns. See `Model.fold_in`."""
    table = read_like(model, source, options)
    if model.description["options"].get("power") is not None:
        raise InputError("A model trained with --power cannot take new rows. Train without it.")
    search = _Search(model)
    columns = model.columns.find(table.column_keys)[table.columns]
    cells = make_cells(table.rows, columns, table.values)
    if (unknown := cells["column"] < 0).all():
        model.columns.locate([table.column_keys[table.columns[0]]])
    elif unknown.any():
        message = "%d of %d cells are left out, as the model lacks their columns, such as %r."
        key = table.column_keys[table.columns[unknown.argmax()]]
        logger.warning(message, unknown.sum(), len(cells), key)
    cells = cells[~unknown]
    cells = cells[np.argsort(cells["row"], kind="stable")]
    search.predictive.check_values(cells["value"])

    count = len(table.row_keys)
    seen = as_lists(cells["row"], cells["column"], count)
    batch = int(np.clip(_SCORES_AT_ONCE // len(model.columns), 1, _MOST_ROWS_AT_ONCE))
    parts = []
    for first in range(0, count, batch):
        stop = min(first + batch, count)
        own = cells[seen[0][first] : seen[0][stop]].copy()
        own["row"] -= first
        parts.append(search.fit(own, stop - first))
    extras = {name: np.concatenate([p[name] for p in parts], dtype="f4") for name in parts[0]}
    factors, biases = extras.pop("factors"), extras.pop("bias")

    folded = copy.copy(model)
    folded.seen = seen
    folded.rows = dataclasses.replace(
        model.rows,
        keys=table.row_keys,
        vectors=factors,
        factors=factors,
        biases=biases,
        norms=sphere.norms(factors),
        frequencies=np.diff(seen[0]).astype(np.float64),
        extras=extras,
    )
    return folded


class _Search:
    """Finds the most probable factors and terms of some rows, by L-BFGS."""

    def __init__(self, model: Model) -> None:
        self.predictive = Predictive(model)
        self._likelihood, self._dim = self.predictive.likelihood, model.dim
        self._beta = model.columns.factors.astype(np.float64)
        self._columns = numbers_of(model.columns, slice(None))
        trained = {name: x.numpy() for name, x in numbers_of(model.rows, slice(None)).items()}
        self._power = model.description["likelihood"]["prior_power"]
        sizes = np.maximum(model.rows.frequencies, 1) ** self._power
        self._unit_precision = np.median(trained.pop(PRECISION) / sizes)
        self._typical = {name: np.median(x) for name, x in trained.items()}
        self._terms = dict(self._likelihood.terms)
        if self._likelihood.has_empty_loss:
            self._terms["bias"] = _COUNT_BIAS_PRECISION
        matrix, vector = (tf.TensorSpec([None] * rank, tf.float64) for rank in (2, 1))
        pairs, number = tf.TensorSpec([None, 2], tf.int32), tf.TensorSpec([], tf.float64)
        signature = [matrix, pairs, vector, number]
        self._slopes = tf.function(self._loss_and_slopes, signature, autograph=False)

    def fit(self, cells: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """The `count` rows' `factors`, `bias` and extras. `cells` numbers them from 0."""
        sizes = np.bincount(cells["row"], minlength=count)
        precision = self._unit_precision * np.maximum(sizes, 1) ** self._power
        terms = np.tile(list(self._terms.values()), (count, 1))
        precisions = np.column_stack([np.repeat(precision[:, None], self._dim, 1), terms])
        # Steps in these units have about the same curvature in every row.
        squares = np.sum(self._beta[cells["column"]] ** 2, axis=0) / max(1, len(cells))
        units = (precisions + np.outer(sizes, [*squares, *np.ones(len(self._terms))])) ** -0.5
        pairs = np.column_stack([cells["row"], cells["column"]])
        values = cells["value"].copy()

        def objective(flat: np.ndarray, widening: float) -> tuple[float, np.ndarray]:
            weights = flat.reshape(units.shape) * units
            loss, slopes = self._slopes(weights, pairs, values, np.float64(widening))
            prior = precisions * weights
            gradient = (slopes.numpy() + prior) * units
            return float(loss) + np.vdot(prior, weights) / 2, gradient.ravel()

        flat = np.zeros(units.size)
        for widening in _WIDENINGS if self.predictive.kind == "real" else (0.0,):
            flat = scipy.optimize.minimize(
                objective, flat, (widening,), "L-BFGS-B", jac=True, options=_STOPPING
            ).x
        weights = flat.reshape(units.shape) * units
        found = {name: x.numpy() for name, x in self._numbers(tf.constant(weights)).items()}
        found |= {"factors": weights[:, : self._dim], PRECISION: precision}
        if self.predictive.has_posterior:
            information = np.maximum(self._curvatures(weights, pairs, values), 0)
            found["deviations"] = (precision[:, None] + information) ** -0.5
            found["vector_deviations"] = found["deviations"]
        return found

    def _numbers(self, weights: tf.Tensor) -> dict[str, tf.Tensor]:
        """A new row is a typical trained one, plus its learned terms."""
        numbers = {name: x + tf.zeros_like(weights[:, 0]) for name, x in self._typical.items()}
        for index, name in enumerate(self._terms):
            numbers[name] += weights[:, self._dim + index]
        return numbers

    def _loss(
        self, grid: tf.Tensor, numbers: dict[str, tf.Tensor], pairs: Any, values: Any, widening: Any
    ) -> tf.Tensor:
        """`grid` is `[rows, columns]` products."""
        shared = dict(self.predictive.shared)
        if self.predictive.kind == "real":
            shared["log_scale"] += widening
        row = {name: tf.gather(x, pairs[:, 0]) for name, x in numbers.items()}
        column = {name: tf.gather(x, pairs[:, 1]) for name, x in self._columns.items()}
        filled = Cells(tf.gather_nd(grid, pairs), row, column, shared)
        loss = tf.reduce_sum(self._likelihood.filled_loss(filled, values))
        if not self._likelihood.has_empty_loss:
            return loss
        grid = tf.tensor_scatter_nd_update(grid, pairs, HIDDEN + tf.zeros_like(values))
        row = {name: x[:, None] for name, x in numbers.items()}
        empty = self._likelihood.empty_loss(Cells(grid, row, self._columns, shared))
        return loss + tf.reduce_sum(empty)

    def _loss_and_slopes(self, weights: tf.Tensor, *cells: tf.Tensor) -> tuple[tf.Tensor, Any]:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            grid = tf.matmul(weights[:, : self._dim], self._beta, transpose_b=True)
            loss = self._loss(grid, self._numbers(weights), *cells)
        return loss, tape.gradient(loss, weights)

    def _curvatures(self, weights: np.ndarray, pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The loss's `[rows, dim]` second derivatives: they set a mean-field posterior's width."""
        grid = tf.constant(weights[:, : self._dim] @ self._beta.T)
        with tf.GradientTape() as outer:
            outer.watch(grid)
            with tf.GradientTape() as inner:
                inner.watch(grid)
                loss = self._loss(grid, self._numbers(tf.constant(weights)), pairs, values, 0.0)
            slopes = inner.gradient(loss, grid)
        return outer.gradient(slopes, grid).numpy() @ self._beta**2
