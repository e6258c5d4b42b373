"""Baskets as the rows of a model, so that they are ranked and explained as any others."""

import dataclasses
from typing import TypeVar

import numpy as np

from trainer.errors import InputError
from trainer.model.factorization import Factorization, as_lists
from trainer.model.side import Side
from trainer.recommend.baskets import basket_past, basket_rows, demand_of, taste_map
from trainer.recommend.signals.blend import blend_of, with_blend
from trainer.recommend.signals.past import StoredPast

M = TypeVar("M", bound=Factorization)


def with_baskets(model: M, cells: np.ndarray, count: int) -> M:
    """The same columns, and `count` rows that have had these distinct, ordered `cells`."""
    if not model.specification.kind.ranked:
        label = model.specification.kind.label
        raise InputError(f"--basket needs the model of a table of counts, and this is of {label}.")
    past = basket_past(count, cells["row"], cells["column"], cells["value"].astype(np.float32))
    factors = basket_rows(past, model.columns.factors, taste_map(model)).factors
    seen, blend = as_lists(past.owners, past.columns, count), blend_of(model)
    sizes = np.diff(seen[0]).astype(np.float64)
    extras = model.columns.extras | {"demand": demand_of(model)}
    blend = dataclasses.replace(blend, rows=blend.baskets)
    return dataclasses.replace(
        with_blend(model, blend).with_parts(StoredPast(dict(past.numbers))),
        rows=Side(["basket"] * count, factors, factors, np.zeros(count, np.float32), sizes),
        columns=dataclasses.replace(model.columns, extras=extras),
        seen=seen,
        record=None,
    )
