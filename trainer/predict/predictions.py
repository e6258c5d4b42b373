"""Predicts cells, by key.

Every query imports this module, so the likelihoods are imported only when they are needed.
"""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.keys import Keys, paired

if TYPE_CHECKING:
    from trainer.model.distributions.arrays import Twin

logger = logging.getLogger(__name__)


def distribution(model: Factorization, rows: Keys, columns: Keys) -> Any:
    """The float64 predictive distribution of each pair, as a TFP batch of shape `[pairs]`.

    Args:
        rows: row keys. A single one is paired with all the columns.
        columns: column keys. A single one is paired with all the rows.
    """
    from trainer.predict.predictive import Predictive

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
    """Predicts the value of each pair. A single key is paired with all the others.

    Args:
        rows: row keys.
        columns: column keys.
        values: `[pairs]` observed values, whose log-probabilities are wanted. NaN is a missing one.
        level: the probability of the central interval.
        if_nonzero: whether the median and the interval are those of a count given that it is not 0.

    Returns:
        `[pairs]` arrays, with NaN for a pair that has an unknown key: `median`, `lower` and
        `upper`; with `values`, `log_prob`; for counts, `prob_nonzero`; `mean`, if there is one.
        `observed` is the pair's value in the training data, or NaN if the model does not know it.
    """
    from trainer.predict.observations import observed_values
    from trainer.predict.predictive import Predictive, tails

    survivals = 1 - np.append(0.5, tails(level))[:, None]  # at the median and at the two ends
    predictive = Predictive(model)
    has_zeros = model.specification.kind.absent_is_zero
    if if_nonzero and not has_zeros:
        raise InputError("--if-nonzero is for counts, and this model is of real values.")
    row_positions, column_positions = _positions(model, *paired(rows, columns))
    count = len(row_positions)

    names = ["median", "lower", "upper"]
    if values is not None:
        values = _checked_values(model, values, count)
        names.append("log_prob")
    if has_zeros:
        names.append("prob_nonzero")
    if predictive.likelihood.has_mean:
        names.append("mean")
    result = {name: np.full(count, np.nan) for name in [*names, "observed"]}

    known = np.flatnonzero((row_positions >= 0) & (column_positions >= 0))
    row_positions, column_positions = row_positions[known], column_positions[known]
    result["observed"][known] = observed_values(model, row_positions, column_positions)
    for batch, twin in predictive.batches(row_positions, column_positions):
        pairs = known[batch]
        if has_zeros:
            result["prob_nonzero"][pairs] = twin.survival(0.0)
        wanted = survivals * result["prob_nonzero"][pairs] if if_nonzero else survivals
        median, lower, upper = twin.inverse_survival(wanted)
        result["median"][pairs] = median
        result["lower"][pairs] = lower
        result["upper"][pairs] = upper
        if "mean" in result:
            result["mean"][pairs] = twin.mean()
        if values is not None:
            result["log_prob"][pairs] = _log_probs(twin, values[pairs])
    return result


def _checked_values(model: Factorization, values: Any, count: int) -> np.ndarray:
    from trainer.model.probabilities import check_values

    array = np.atleast_1d(np.asarray(values, np.float64))
    if array.shape != (count,):
        raise InputError(f"There are {array.size} values for {count} pairs.")
    check_values(model.specification, array)
    return array


def _log_probs(twin: Twin, values: np.ndarray) -> np.ndarray:
    """NaN for a missing value."""
    log_probs = twin.log_prob(np.nan_to_num(values))
    return np.where(np.isnan(values), np.nan, log_probs)


def _positions(
    model: Factorization, rows: list[str], columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """-1 for an unknown key. If no pair is known, that is an error about the first."""
    row_positions = model.rows.resolve(rows)
    column_positions = model.columns.resolve(columns)
    is_unknown = (row_positions < 0) | (column_positions < 0)
    if is_unknown.all():
        # One of these raises the error, with its suggestions.
        model.rows.locate(rows[:1])
        model.columns.locate(columns[:1])
    elif is_unknown.any():
        first = is_unknown.argmax()
        logger.warning(
            "%d of %d pairs get no prediction, as the model lacks a key, such as %r.",
            is_unknown.sum(),
            len(rows),
            rows[first] if row_positions[first] < 0 else columns[first],
        )
    return row_positions, column_positions
