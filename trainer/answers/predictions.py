"""Predicts cells, by key."""

import logging
from typing import Any

import numpy as np
from tensorflow_probability.python import distributions as tfd

from trainer.answers.predictive import Predictive, prob_nonzero, tails
from trainer.errors import InputError
from trainer.saved.model import Keys, Model, listed

logger = logging.getLogger(__name__)


def distribution(model: Model, rows: Keys, columns: Keys) -> tfd.Distribution:
    """The float64 predictive distribution of each pair, as a batch of shape `[pairs]`."""
    rows, columns = _paired(rows, columns)
    return Predictive(model).distribution(model.rows.locate(rows), model.columns.locate(columns))


def predict(
    model: Model,
    rows: Keys,
    columns: Keys,
    values: Any = None,
    level: float = 0.9,
    if_nonzero: bool = False,
) -> dict[str, np.ndarray]:
    """`[pairs]` arrays by name. See `Model.predict`."""
    probabilities = np.append(0.5, tails(level))[:, None]
    predictive, is_real = Predictive(model), model.description["kind"] == "real"
    if if_nonzero and is_real:
        raise InputError("--if-nonzero is for counts, and this model is of real values.")
    i, j = _positions(model, *_paired(rows, columns))
    names = ["median", "lower", "upper"]
    if values is not None:
        values = np.atleast_1d(np.asarray(values, np.float64))
        if values.shape != i.shape:
            raise InputError(f"There are {values.size} values for {len(i)} pairs.")
        predictive.check_values(values)
        names.append("log_prob")
    if not is_real:
        names.append("prob_nonzero")

    result = {name: np.full(len(i), np.nan) for name in names}
    known = np.flatnonzero((i >= 0) & (j >= 0))
    for part, batch in predictive.batches(i[known], j[known]):
        at, wanted = known[part], probabilities
        if not is_real:
            result["prob_nonzero"][at] = nonzero = prob_nonzero(batch)
            wanted = 1 - (1 - probabilities) * nonzero if if_nonzero else probabilities
        for name, ends in zip(names[:3], batch.quantile(wanted).numpy(), strict=True):
            result[name][at] = ends
        if values is not None:
            log_probs = batch.log_prob(np.nan_to_num(values[at])).numpy()
            result["log_prob"][at] = np.where(np.isnan(values[at]), np.nan, log_probs)
    return result


def _paired(rows: Keys, columns: Keys) -> tuple[list[str], list[str]]:
    """A single key is paired with all the others."""
    first, second = listed(rows), listed(columns)
    if len(first) == 1:
        first *= len(second)
    elif len(second) == 1:
        second *= len(first)
    if len(first) != len(second):
        raise InputError(
            f"There are {len(first)} rows for {len(second)} columns. Give as many of each."
        )
    return first, second


def _positions(model: Model, rows: list[str], columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """-1 for an unknown key. If no pair is known, that is an error about the first."""
    i, j = model.rows.find(rows), model.columns.find(columns)
    unknown = np.minimum(i, j) < 0
    if unknown.all():
        model.rows.locate(rows[:1])
        model.columns.locate(columns[:1])
    elif unknown.any():
        first = unknown.argmax()
        logger.warning(
            "%d of %d pairs get no prediction, as the model lacks a key, such as %r.",
            unknown.sum(),
            len(i),
            rows[first] if i[first] < 0 else columns[first],
        )
    return i, j
