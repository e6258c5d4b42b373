"""Recommends columns to rows, by key and without TensorFlow."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from trainer.query.model import StoredModel
from trainer.query.ranking import Ranked, rank

logger = logging.getLogger(__name__)


def recommend(
    model: StoredModel,
    row: str,
    top: int = 10,
    allow: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
) -> list[tuple[str, float]]:
    """`(column, score)` pairs, best first, without the columns that the row has."""
    (ranked,) = rankings(model, model.rows.locate([row]), top, allow, exclude)
    keys = [model.columns.keys[position] for position in ranked.columns]
    return list(zip(keys, ranked.scores.tolist(), strict=True))


def rankings(
    model: StoredModel,
    queries: np.ndarray,
    top: int,
    allow: Iterable[str] | None,
    exclude: Iterable[str],
) -> Iterator[Ranked]:
    """The same for the rows at the positions `queries`, some at a time."""
    allowed = np.full(len(model.columns), allow is None)
    if allow is not None:
        allowed[_known(model, allow, "allowed")] = True
    allowed[_known(model, exclude, "excluded")] = False
    served = np.zeros(len(model.rows), bool)
    for ranked in rank(model, queries, top, model.seen, allowed):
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


def _known(model: StoredModel, keys: Iterable[str], role: str) -> np.ndarray:
    """A catalogue may well list items that no row had, so these only get a warning."""
    keys = [keys] if isinstance(keys, str) else list(keys)
    positions = model.columns.find(keys)
    if unknown := int((positions < 0).sum()):
        message = "%d of %d %s columns are not in the model, such as %r."
        logger.warning(message, unknown, len(keys), role, keys[positions.argmin()])
    return positions[positions >= 0]
