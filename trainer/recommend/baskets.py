"""Gives baskets factors and a past, so that they are ranked and explained as rows are.

A basket is a few columns that belong to no known row. Its factors have a closed form, because a
server cannot search for them as folding in does.
"""

import dataclasses
from typing import Any

import numpy as np

from trainer.component import SomeModel
from trainer.counting import paging
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization, as_lists
from trainer.model.parts import Part
from trainer.model.record import Record
from trainer.model.side import Side
from trainer.recommend.signals.blend import blend_of, with_blend
from trainer.recommend.signals.past import Past, cell_weights, log_shares, past_of
from trainer.recommend.signals.stored import StoredPast

# `taste_map` is fitted to rows that have about this many cells in all.
_FITTED_CELLS = 100_000
# Its ridge penalty, as a share of the mean variance.
_RIDGE = 1e-3


@dataclasses.dataclass(frozen=True)
class TasteMap(Part):
    """The `[dim, dim]` matrix that turns a basket's `Past.taste` into its factors."""

    prefix = "baskets"
    keeps_with_new_rows = True

    turn: np.ndarray


def with_baskets(model: SomeModel, cells: np.ndarray, count: int) -> SomeModel:
    """A model with the same columns, whose rows are `count` baskets.

    Args:
        cells: what the baskets hold. They are distinct, and ordered by row.
    """
    past = basket_past(count, cells["row"], cells["column"], cells["value"].astype(np.float32))
    seen = as_lists(past.owners, past.columns, count)

    factors = encode_baskets(past, model.columns.factors, taste_map(model)).factors
    biases = np.zeros(count, np.float32)
    sizes = np.diff(seen[0]).astype(np.float64)
    rows = Side(["basket"] * count, factors, factors, biases, sizes)
    extras = model.columns.extras | {"demand": demand_of(model)}
    columns = dataclasses.replace(model.columns, extras=extras)

    blend = blend_of(model)
    model = with_blend(model, dataclasses.replace(blend, rows=blend.baskets))
    model = model.with_parts(StoredPast(dict(past.parameters)))
    model = dataclasses.replace(model, rows=rows, columns=columns, seen=seen, data=None)
    return model.without_parts(Record)


def basket_past(count: Any, owners: Any, columns: Any, values: Any) -> Past:
    """The `Past` of `count` baskets, from arrays or tensors.

    Args:
        owners, columns, values: `[n]` distinct cells, whose values are positive.
    """
    return Past(count, owners, columns, {"weight": cell_weights(owners, values, count)})


def one_basket(columns: np.ndarray, values: np.ndarray) -> Past:
    """The `Past` of a basket of `[n]` columns with positive values. Those of a repeat add up."""
    totals: dict[int, float] = {}
    for column, value in sorted(zip(columns.tolist(), values.tolist(), strict=True)):
        totals[column] = totals.get(column, 0) + value
    owners, held = np.zeros(len(totals), int), np.array([*totals], np.int64)
    if len({*totals.values()}) > 1:
        return basket_past(1, owners, held, np.array([*totals.values()], np.float32))
    # `cell_weights` comes to this for equal values, and would be a fifth of a request's time.
    weights = np.full(len(held), max(len(held), 1) ** -0.5, np.float32)
    return Past(1, owners, held, {"weight": weights})


def encode_baskets(past: Past, column_factors: Any, taste_to_factors: Any) -> Encoded:
    """The baskets' `[baskets, dim]` factors, from arrays or tensors.

    Args:
        column_factors: `[columns, dim]`.
        taste_to_factors: the model's `taste_map`.
    """
    return Encoded(past.taste(column_factors) @ taste_to_factors, {})


def taste_map(model: Factorization) -> np.ndarray:
    """The matrix of the model's `TasteMap`. It is fitted now if the model has none."""
    return (model.part(TasteMap) or fit_taste_map(model)).turn


def fit_taste_map(model: Factorization) -> TasteMap:
    """The regression of some trained rows' θ on the `Past.taste` of their columns."""
    assert model.seen is not None
    stride = 1 + len(model.seen[1]) // _FITTED_CELLS
    rows = np.arange(0, len(model.rows), stride)
    past = past_of(model, rows)
    ones = np.ones(len(past.owners), np.float32)
    as_baskets = basket_past(past.count, past.owners, past.columns, ones)
    tastes = as_baskets.taste(model.columns.factors).astype(np.float64)

    gram = tastes.T @ tastes
    penalty = _RIDGE * gram.diagonal().mean() + 1e-12
    gram += penalty * np.eye(len(gram))
    factors = paging.take(model.rows.factors, rows)
    return TasteMap(np.linalg.solve(gram, tastes.T @ factors).astype(np.float32))


def demand_of(model: Factorization) -> np.ndarray:
    """`[columns]`: how well each sells; lately, if the model was trained with times."""
    extras = model.columns.extras
    return extras["demand"] if "demand" in extras else log_shares(model.columns.frequencies)
