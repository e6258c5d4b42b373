"""Fits new rows of a table against a model's columns, which stay as they are."""

import dataclasses
import functools
import logging
from typing import Any, TypeVar

import numpy as np

from trainer.counting.cells import make_cells, make_events, summed
from trainer.errors import InputError
from trainer.model.encoder import Encoded, TableEncoder
from trainer.model.factorization import Factorization, Record, as_lists
from trainer.model.matching import read_like
from trainer.model.prior import PRECISION, GaussianPrior
from trainer.model.probabilities import check_values, probabilistic_likelihood
from trainer.model.scorer import TERMS, Numbers
from trainer.model.side import Side
from trainer.recommend.folding.minimizer import minimize
from trainer.recommend.folding.row_loss import RowLoss
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.past import StoredPast, recall

M = TypeVar("M", bound=Factorization)

logger = logging.getLogger(__name__)

_SCORES_AT_ONCE = 2**20
_MOST_ROWS_AT_ONCE = 64
# Training centres a bias's prior on the row's own marginal. Here the row's cells find that level.
_COUNT_BIAS_PRECISION = 0.01


def fold_in(model: M, source: Any, **options: Any) -> M:
    """A model of the new rows and the same columns. See `Model.fold_in`."""
    table = read_like(model, source, options)
    if model.config.vectors.power is not None:
        raise InputError("A model trained with --power cannot take new rows. Train without it.")
    search = _Search(model)
    columns = model.columns.resolve(table.column_keys)[table.columns]
    cells = make_cells(table.rows, columns, table.values)
    if (unknown := cells["column"] < 0).all():
        model.columns.locate([table.column_keys[table.columns[0]]])
    elif unknown.any():
        message = "%d of %d cells are left out, as the model lacks their columns, such as %r."
        key = table.column_keys[table.columns[unknown.argmax()]]
        logger.warning(message, unknown.sum(), len(cells), key)
    cells, blend, events = cells[~unknown], blend_of(model), None
    if blend.now is not None:  # lines without a time are of now, and later ones count as such
        times = np.full(len(cells), blend.now) if table.times is None else table.times[~unknown]
        events = make_events(cells, times)
    is_summed = model.specification.kind.absent_is_zero
    cells = summed(cells) if is_summed else cells[np.argsort(cells["row"], kind="stable")]
    check_values(model.specification, cells["value"])

    count = len(table.row_keys)
    if len(blank := np.setdiff1d(np.arange(count), cells["row"])):
        message = "%d of %d rows have no cell left, such as %r. Their answers are not their own."
        logger.warning(message, len(blank), count, table.row_keys[blank[0]])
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
    sizes = np.diff(seen[0]).astype(np.float64)
    past, of_rows = recall(cells, events, count, blend) if model.part(StoredPast) else ({}, {})
    rows = Side(table.row_keys, factors, factors, biases, sizes, extras | of_rows, model.rows.noun)
    record = Record(cells["value"], events)
    model = model.with_parts(StoredPast(past)) if past else model
    return dataclasses.replace(model, rows=rows, seen=seen, record=record, is_stored=False)


class _Search:
    """Finds the most probable weights of some rows."""

    def __init__(self, model: Factorization) -> None:
        own = model.specification
        self._likelihood = probabilistic_likelihood(own)
        self._scorer = own.scorer  # θ is fitted as in training, on μ alone
        # In a log, calibration has made the sizes those of the horizon.
        shared = own.trained_shared if blend_of(model).horizon else own.likelihood.shared
        self._shared = {name: np.float64(x) for name, x in shared.items()}
        self._has_posterior = "deviations" in model.rows.extras
        self._columns = model.columns.encode(slice(None), np.float64)
        self._power, trained = model.specification.likelihood.prior_power, model.rows.numbers
        sizes = np.maximum(model.rows.frequencies, 1) ** self._power
        self._unit_precision = np.median(trained.pop(PRECISION) / sizes)
        # A new row is a typical trained one, plus its offsets.
        self._typical = np.array([[np.median(x) for x in trained.values()]], np.float64)
        parts = [self._likelihood, *(TERMS[name] for name in self._scorer.terms)]
        offsets = {name: x for part in parts for name, x in part.offsets.items()}
        if self._likelihood.has_empty_loss:
            offsets["bias"] = _COUNT_BIAS_PRECISION
        self._encoder = TableEncoder(model.dim, offsets, tuple(trained))

    def fit(self, cells: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """The `count` rows' `factors`, `bias` and extras. `cells` numbers them from 0."""
        sizes, prior = np.bincount(cells["row"], minlength=count), GaussianPrior(self._encoder)
        precision = self._unit_precision * np.maximum(sizes, 1) ** self._power
        offsets = self._encoder.offsets
        # Steps in these units have about the same curvature in every row.
        squares = np.sum(self._columns.factors[cells["column"]] ** 2, axis=0) / max(1, len(cells))
        curvatures = np.outer(sizes, [*squares, *np.ones(len(offsets))])
        units = (curvatures - prior.gradient(np.ones(curvatures.shape), precision)) ** -0.5
        loss = RowLoss(self._likelihood, self._scorer, self._columns, cells)

        def objective(shared: Numbers, own: np.ndarray, scaled: np.ndarray) -> tuple[Any, Any]:
            weights = scaled * units[own]
            losses, slopes = loss.with_slopes(own, self._encode(weights), shared, offsets)
            losses -= prior.log_density(weights, precision[own]).sum(1)
            return losses, (slopes - prior.gradient(weights, precision[own])) * units[own]

        scaled = np.zeros(units.shape)
        for shared in self._likelihood.relaxations(self._shared):
            scaled = minimize(functools.partial(objective, shared), scaled)
        rows = self._encode(scaled * units)
        found = {**rows.numbers, "factors": rows.factors, PRECISION: precision}
        if self._has_posterior:
            information = np.maximum(loss.curvatures(rows, self._shared), 0)
            found["deviations"] = (precision[:, None] + information) ** -0.5
            found["vector_deviations"] = found["deviations"]
        return found

    def _encode(self, weights: np.ndarray) -> Encoded:
        return self._encoder.encode(weights, self._typical.repeat(len(weights), 0))
