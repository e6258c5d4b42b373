"""Predicts cells, by key."""

import logging
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.keys import Keys, paired
from trainer.predict.predictive import Predictive, tails

logger = logging.getLogger(__name__)


def distribution(model: Factorization, rows: Keys, columns: Keys) -> Any:
    """The float64 predictive distribution of each pair, as a batch of shape `[pairs]`."""
    rows, columns = paired(rows, columns)
    predictive = Predictive(model)
    cells = predictive.cells(model.rows.locate(rows), model.columns.locate(columns))
    return predictive.distribution(cells)


def predict(
    model: Factorization,
    rows: Keys,
    columns: Keys,
    values: Any = None,
    level: float = 0.9,
    if_nonzero: bool = False,
) -> dict[str, np.ndarray]:
    """`[pairs]` arrays `median`, `lower` and `upper`; NaN for a pair with an unknown key.

    With `values` there is also `log_prob`, and for counts `prob_nonzero`. `if_nonzero` makes the
    median and the interval those of a count given that it is not 0. Bounded values have a `mean`.
    """
    above = 1 - np.append(0.5, tails(level))[:, None]
    predictive, has_zeros = Predictive(model), model.specification.kind.absent_is_zero
    if if_nonzero and not has_zeros:
        raise InputError("--if-nonzero is for counts, and this model is of real values.")
    i, j = _positions(model, *paired(rows, columns))
    names = ["median", "lower", "upper"]
    if values is not None:
        values = np.atleast_1d(np.asarray(values, np.float64))
        if values.shape != i.shape:
            raise InputError(f"There are {values.size} values for {len(i)} pairs.")
        predictive.check_values(values)
        names.append("log_prob")
    if has_zeros:
        names.append("prob_nonzero")
    if predictive.likelihood.range:
        names.append("mean")

    result = {name: np.full(len(i), np.nan) for name in names}
    known = np.flatnonzero((i >= 0) & (j >= 0))
    for part, batch in predictive.batches(i[known], j[known]):
        at, wanted = known[part], above
        if has_zeros:
            result["prob_nonzero"][at] = nonzero = batch.survival(0.0)
            wanted = above * nonzero if if_nonzero else above
        for name, ends in zip(names[:3], batch.inverse_survival(wanted), strict=True):
            result[name][at] = ends
        if "mean" in result:
            result["mean"][at] = batch.mean()
        if values is not None:
            log_probs = batch.log_prob(np.nan_to_num(values[at]))
            result["log_prob"][at] = np.where(np.isnan(values[at]), np.nan, log_probs)
    return result


def _positions(
    model: Factorization, rows: list[str], columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """-1 for an unknown key. If no pair is known, that is an error about the first."""
    i, j = model.rows.resolve(rows), model.columns.resolve(columns)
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
