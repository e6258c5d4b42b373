"""Recommends columns to a caller who should hear of a mistyped key: Python, or the command."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from trainer.errors import InputError
from trainer.recommend.recommender import Answer, Plan, Recommender, Request

# An anonymous visitor's name in a table of lists.
_VISITOR = "basket"

logger = logging.getLogger(__name__)


def lists_of(
    recommender: Recommender, rows: Sequence[str], request: Request
) -> Iterator[tuple[str, Answer]]:
    """Yields the key and the list of each of these rows. With no row, it is the basket's list."""
    if not rows and request.basket is None:
        raise InputError("Give a row, a basket or both.")
    if not rows and request.repeats:
        raise InputError("A basket has no past to repeat. Name a row, or leave out --repeats.")
    side = recommender.model.rows
    positions = side.locate(rows).tolist()
    plan = _checked_plan(recommender, request)
    if not rows:
        return _noting_empty(plan, iter([(_VISITOR, plan.answer(None))]))
    return _noting_empty(plan, ((side.keys[row], plan.answer(row)) for row in positions))


def all_lists(recommender: Recommender, request: Request) -> Iterator[tuple[str, Answer]]:
    """Yields the key and the list of every row, which is faster than to ask for each."""
    keys = recommender.model.rows.keys
    plan = _checked_plan(recommender, request)
    return _noting_empty(plan, zip(keys, plan.answers(np.arange(len(keys))), strict=True))


def _checked_plan(recommender: Recommender, request: Request) -> Plan:
    """A catalogue may well list columns that no row had, so those only get a warning."""
    if request.basket is not None:
        recommender.model.specification.kind.require_counts("--basket")
    plan = Plan(recommender, request)
    if plan.unknown_basket and not len(plan.basket):
        recommender.model.columns.locate(plan.unknown_basket)  # raises, with suggestions
    unknown_by_role = {
        "basket's": plan.unknown_basket,
        "allowed": plan.unknown_allowed,
        "excluded": plan.unknown_excluded,
    }
    for role, unknown in unknown_by_role.items():
        if unknown:
            message = "The model lacks %d of the %s columns, such as %r."
            logger.warning(message, len(unknown), role, unknown[0])
    return plan


def _noting_empty(plan: Plan, lists: Iterator[tuple[str, Answer]]) -> Iterator[tuple[str, Answer]]:
    """Yields the lists, and then warns of the empty ones."""
    without_list = []
    for key, answer in lists:
        if not answer.columns:
            without_list.append(key)
        yield key, answer

    if without_list and plan.allows_nothing:
        logger.warning("Nothing is recommended, as no column of the model is allowed.")
    elif without_list:
        count, key = len(without_list), without_list[0]
        logger.warning(
            "Nothing is recommended to %s: a row's own columns are left out, and it has all that "
            "are allowed.",
            repr(key) if count == 1 else f"{count:,} rows, such as {key!r}",
        )
