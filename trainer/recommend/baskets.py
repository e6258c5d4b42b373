"""Makes a row of a few columns, in closed form: a server cannot search as folding in does."""

from typing import Any

import numpy as np

from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.recommend.signals.past import Past, past_of, relative, weigh

_FITTED_CELLS = 100_000
_RIDGE = 1e-3  # of the mean variance


def taste_map(model: Factorization) -> np.ndarray:
    """`[dim, dim]`: the regression of some trained rows' θ on the `Past.taste` of their columns."""
    assert model.seen is not None
    rows = np.arange(0, len(model.rows), 1 + len(model.seen[1]) // _FITTED_CELLS)
    own = past_of(model, rows)
    past = basket_past(own.count, own.owners, own.columns, np.ones(len(own.owners), np.float32))
    tastes = past.taste(model.columns.factors).astype(np.float64)
    squares = tastes.T @ tastes
    squares += np.eye(len(squares)) * (_RIDGE * squares.diagonal().mean() + 1e-12)
    return np.linalg.solve(squares, tastes.T @ model.rows.factors[rows]).astype(np.float32)


def demand_of(model: Factorization) -> np.ndarray:
    """`[columns]`: how well each sells, now if the model knows of time."""
    return model.columns.extras.get("demand", relative(model.columns.frequencies))


def basket_past(count: Any, owners: Any, columns: Any, values: Any) -> Past:
    """Of distinct cells with positive values."""
    return Past(count, owners, columns, {"weight": weigh(owners, values, count)})


def basket_rows(past: Past, factors: Any, turn: Any) -> Encoded:
    """From the columns' `factors`, and the model's `taste_map`."""
    return Encoded(past.taste(factors) @ turn, {})
