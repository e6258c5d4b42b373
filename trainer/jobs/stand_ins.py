"""Migrates the test of a log's model of format 2, which kept only each tested pair's sum.

Those sums become events, spread over the span that the test must have had. They are marked, so that
the real events take their place if a later update brings them.
"""

import dataclasses

import numpy as np

from trainer.counting.joining import appended
from trainer.model.factorization import Factorization
from trainer.reading.table import Table

# The mark is this fraction of a second in the time: under a microsecond, yet exact in a float64.
_MARK = 2**-21


def stand_ins(trained: Table, model: Factorization, new: Table | None) -> Table | None:
    """An event for each tested pair whose keys the model knows, if it is such a model.

    Args:
        trained: the events that the model was trained on.
        new: the lines that an update is about to add.
    """
    assert model.record is not None
    test = model.record.test
    if trained.times is None or test is None:
        return None
    start = trained.times.max()
    end = start + _span_of(len(test), trained)
    if new is not None and new.times is not None and (start + end) / 2 < new.times.min() < end:
        end = new.times.min()  # they follow the test
    test = test[(test["row"] < len(model.rows)) & (test["column"] < len(model.columns))]
    if not len(test):
        return None
    times = np.ceil(np.random.default_rng(0).uniform(start, end, len(test))) + _MARK
    cells = test["row"], test["column"], test["value"]
    return Table(list(model.rows.keys), list(model.columns.keys), *cells, times=times).trimmed()


def without_replaced(log: Table, new: Table) -> Table:
    """Takes the `new` lines of the tested span off their pairs' stand-ins."""
    if log.times is None or new.times is None or not (log.times % 1 == _MARK).any():
        return log
    marked = np.flatnonzero(log.times % 1 == _MARK)
    pairs, pair_of_line = np.unique_inverse(appended(log.only(marked), new).pair_codes())
    tested, of_new = pair_of_line[: len(marked)], pair_of_line[len(marked) :]

    # The span's end is a guess. Lines that start within it and have most of its pairs are the test.
    is_in_span = new.times <= log.times[marked].max()
    if is_in_span.any() and np.isin(tested, of_new).mean() > 0.5:
        is_in_span[:] = True
    is_real = is_in_span & (new.times > log.times[log.times < log.times[marked].min()].max())
    amounts = np.maximum(new.values[is_real], 0)
    values = log.values.copy()
    values[marked] -= np.bincount(of_new[is_real], amounts, len(pairs))[tested]
    return dataclasses.replace(log, values=values).only(values > 0)


def _span_of(pairs: int, log: Table) -> float:
    """The seconds at a log's end in which so many distinct pairs had an event."""
    assert log.times is not None
    latest_first = np.argsort(-log.times, kind="stable")
    _, firsts = np.unique(log.pair_codes()[latest_first], return_index=True)
    ages = np.sort(log.times.max() - log.times[latest_first[firsts]])
    return float(ages[min(pairs, len(ages) - 1)])
