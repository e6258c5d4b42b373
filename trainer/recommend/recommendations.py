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
from trainer.recommend.basket_rows import with_baskets
from trainer.recommend.ranking import Ranked, rank

Basket = Iterable[str] | Mapping[str, float]
_LARGEST = 1e30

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
    """`(column, score)` pairs, best first, without the columns that the row has.

    Args:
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
        model, queries = with_basket(model, basket), np.zeros(1, int)
    (ranked,) = rankings(model, queries, top, allow, exclude, repeats)
    keys = [model.columns.keys[position] for position in ranked.columns]
    because = [reasons.explain(model, ranked.rows, ranked.columns)] if explain else []
    return list(zip(keys, ranked.scores.tolist(), *because, strict=True))


def with_basket(model: Factorization, basket: Basket) -> Factorization:
    """A model whose one row is this basket."""
    amounts = dict(basket.items()) if hasattr(basket, "items") else None  # a pandas Series too
    keys = listed(basket if amounts is None else amounts)
    values = [1.0] * len(keys) if amounts is None else list(amounts.values())
    if not all(isinstance(x, numbers.Real) and 0 <= float(x) < _LARGEST for x in values):
        raise InputError("A basket's values are counts: give finite numbers of 0 or more.")
    if keys and (model.columns.resolve(keys) < 0).all():
        model.columns.locate(keys)
    positions = _positions(model, keys, "basket's")
    cells = make_cells(np.zeros(len(keys), int), positions, np.array(values, np.float32))
    return with_baskets(model, summed(cells[(positions >= 0) & (cells["value"] > 0)]), 1)


def rankings(
    model: Factorization,
    queries: np.ndarray,
    top: int,
    allow: Iterable[str] | None,
    exclude: Iterable[str],
    repeats: bool = False,
) -> Iterator[Ranked]:
    """The same for the rows at the positions `queries`, some at a time."""
    allowed = np.full(len(model.columns) + 1, allow is None)  # the last takes unknown keys
    if allow is not None:
        allowed[_positions(model, listed(allow), "allowed")] = True
    allowed[_positions(model, listed(exclude), "excluded")] = False
    allowed, served = allowed[:-1], np.zeros(len(model.rows), bool)
    for ranked in rank(model, queries, top, None if repeats else model.seen, allowed):
        served[ranked.rows] = True
        yield ranked
    if not allowed.any():
        logger.warning("Nothing is recommended, as no column of the model is allowed.")
    elif len(empty := queries[~served[queries]]):
        key = model.rows.keys[empty[0]]
        logger.warning(
            "Nothing is recommended to %s: a row's own columns are left out, and it has all that "
            "are allowed.",
            repr(key) if len(empty) == 1 else f"{len(empty):,} rows, such as {key!r}",
        )


def _positions(model: Factorization, keys: list[str], role: str) -> np.ndarray:
    """A catalogue may well list items that no row had, so these only get a warning, and -1."""
    positions = model.columns.resolve(keys)
    if unknown := int((positions < 0).sum()):
        message = "%d of %d %s columns are not in the model, such as %r."
        logger.warning(message, unknown, len(keys), role, keys[positions.argmin()])
    return positions
