"""Turns the visitor of a request into a context: a row's past, and then the basket."""

import bisect
import dataclasses
import functools

import numpy as np

from trainer.model.factorization import Factorization
from trainer.recommend.order.context import LONGEST, Context
from trainer.recommend.order.sequences import LineOrder, Sequences
from trainer.recommend.signals.stored import past_values


def basket_context(basket: np.ndarray) -> Context:
    """The context of an anonymous visitor, from `[n]` columns, oldest first."""
    basket = basket[-LONGEST:]
    return dataclasses.replace(_context_of_length(len(basket)), columns=basket)


def row_context(past: Sequences, basket: np.ndarray) -> Context:
    """The context of one row's past. A basket that is not empty is a new visit after it."""
    events = Sequences.joined([past, Sequences.of_visit(basket)])
    events.opens_row[1:] = False
    return Context.up_to(events, np.array([len(events) - 1]))


def steps_of(history: np.ndarray, row: int) -> np.ndarray:
    """One row's part of a history."""
    rows = history["row"]  # NumPy's search would copy them all
    return history[bisect.bisect_left(rows, row) : bisect.bisect_right(rows, row)]


def stored_past(history: np.ndarray, row: int, line_order: LineOrder) -> Sequences:
    """A row's latest events in a model's history."""
    # With a margin, a session or a moment that the cut divides still ends as it should.
    return Sequences.of(steps_of(history, row)[-2 * LONGEST :], line_order)


def rough_past(model: Factorization, row: int) -> Sequences:
    """A row's past as far as the model knows it without its data.

    That is the row's columns and, for a log, how often and about how lately it had each.
    """
    span = model.seen_span(row)
    columns, values = model.seen_columns(row), past_values(model)
    freshness = np.zeros(len(columns))
    if "times" in values:
        again = np.rint(np.expm1(values["times"][span])).astype(int) - 1
        repeats = np.repeat(columns, np.clip(again, 0, LONGEST))
        freshness = np.append(np.full(len(repeats), -1), values["just"][span])
        columns = np.append(repeats, columns)
    order = np.argsort(freshness, kind="stable")
    opens_moment = np.diff(freshness[order], prepend=-np.inf) > 0
    opens_row = np.arange(len(order)) == 0
    return Sequences(columns[order], np.zeros(len(order)), opens_row, opens_moment, opens_moment)


@functools.lru_cache(64)
def _context_of_length(length: int) -> Context:
    """A basket's weights depend on its length alone."""
    ages = np.arange(length, dtype=np.float32)[::-1]
    places = np.zeros(length, int)
    return Context.of_ages(1, places, places, ages, np.ones(length, np.float32))
