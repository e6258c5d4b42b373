"""Recommends columns to rows and baskets, by key and without TensorFlow."""

import logging
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from trainer.counting.cells import make_cells, summed
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.keys import listed
from trainer.recommend import reasons
from trainer.recommend.baskets import with_baskets
from trainer.recommend.ranking import Ranked, rank

Basket = Iterable[str] | Mapping[str, float]

# A basket's values, and their sums, must fit in a float32.
_LARGEST_VALUE = 1e30

logger = logging.getLogger(__name__)


def recommend(
    model: Factorization,
    row: str | None = None,
    top: int = 10,
    allow: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    *,
    basket: Basket | None = None,
    repeats: bool = False,
    explain: bool = False,
) -> list[tuple[Any, ...]]:
    """Gives `(column, score)` pairs, best first, without the columns that the row has.

    Args:
        row: the key of a row.
        top: the most pairs to give.
        allow: the only columns that may be recommended.
        exclude: columns that may not be.
        basket: in place of a row, the columns of an anonymous visitor, or their values by column.
            An empty one gives the best sellers.
        repeats: the row's own columns may be recommended too.
        explain: give `(column, score, because)`.
    """
    if (row is None) == (basket is None):
        raise InputError("Give a row or a basket, but not both.")
    if basket is not None and repeats:
        raise InputError("A basket has no past to repeat. Leave out repeats.")
    if basket is None:
        queries = model.rows.locate([str(row)])
    else:
        model = with_basket(model, basket)
        queries = np.zeros(1, int)
    (ranked,) = rankings(model, queries, top, allow, exclude, repeats)
    keys = [model.columns.keys[position] for position in ranked.columns]
    fields: list[list[Any]] = [keys, ranked.scores.tolist()]
    if explain:
        fields.append(reasons.explain(model, ranked.rows, ranked.columns))
    return list(zip(*fields, strict=True))


def with_basket(model: Factorization, basket: Basket) -> Factorization:
    """A model whose one row is this basket."""
    keys, values = _read_basket(basket)
    if keys and (model.columns.resolve(keys) < 0).all():
        model.columns.locate(keys)  # raises, and suggests keys that are spelled alike
    positions = _positions(model, keys, "basket's")
    cells = make_cells(np.zeros(len(keys), int), positions, values)
    is_kept = (positions >= 0) & (values > 0)
    return with_baskets(model, summed(cells[is_kept]), 1)


def rankings(
    model: Factorization,
    queries: np.ndarray,
    top: int,
    allow: Iterable[str] | None,
    exclude: Iterable[str],
    repeats: bool = False,
) -> Iterator[Ranked]:
    """Yields the lists of the rows at the positions `queries`, some at a time. See `recommend`."""
    allowed = _allowed_columns(model, allow, exclude)
    has_list = np.zeros(len(model.rows), bool)
    for ranked in rank(model, queries, top, None if repeats else model.seen, allowed):
        has_list[ranked.rows] = True
        yield ranked

    without_list = queries[~has_list[queries]]
    if not allowed.any():
        logger.warning("Nothing is recommended, as no column of the model is allowed.")
    elif len(without_list):
        count, key = len(without_list), model.rows.keys[without_list[0]]
        logger.warning(
            "Nothing is recommended to %s: a row's own columns are left out, and it has all that "
            "are allowed.",
            repr(key) if count == 1 else f"{count:,} rows, such as {key!r}",
        )


def _read_basket(basket: Basket) -> tuple[list[str], np.ndarray]:
    """Its keys and their values."""
    if not hasattr(basket, "items"):
        keys = listed(basket)
        return keys, np.ones(len(keys), np.float32)
    amounts = dict(basket.items())  # of a mapping, or of a pandas Series
    for value in amounts.values():
        if not (isinstance(value, numbers.Real) and 0 <= float(value) < _LARGEST_VALUE):
            raise InputError("A basket's values are counts: give finite numbers of 0 or more.")
    return listed(amounts), np.array(list(amounts.values()), np.float32)


def _allowed_columns(
    model: Factorization, allow: Iterable[str] | None, exclude: Iterable[str]
) -> np.ndarray:
    """`[columns]`: whether each may be recommended."""
    allowed = np.full(len(model.columns) + 1, allow is None)  # the last takes unknown keys
    if allow is not None:
        allowed[_positions(model, listed(allow), "allowed")] = True
    allowed[_positions(model, listed(exclude), "excluded")] = False
    return allowed[:-1]


def _positions(model: Factorization, keys: list[str], role: str) -> np.ndarray:
    """A catalogue may well list items that no row had, so these only get a warning, and -1."""
    positions = model.columns.resolve(keys)
    unknown = int((positions < 0).sum())
    if unknown:
        message = "%d of %d %s columns are not in the model, such as %r."
        logger.warning(message, unknown, len(keys), role, keys[positions.argmin()])
    return positions
