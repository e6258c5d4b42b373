"""What an export's way of listing its lines does to the order that is learned."""

import types

import numpy as np
import pytest

import trainer
from tests.trainer import journeys
from trainer.counting.history import of_lines
from trainer.recommend.order.context import Context
from trainer.recommend.order.line_order import find_line_order
from trainer.recommend.order.sequences import Sequences

pytestmark = pytest.mark.quick


def read(frame, **options):
    counts = trainer.count_table(frame, columns="customer,item", time="when", **options)
    return counts, find_line_order(counts.history, counts.columns)


def by_number(frame, **options):
    frame = frame.assign(number=frame["item"].str[1:].astype(int))
    return frame.sort_values(["when", "number"], **options)


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        (lambda log: log, "as read"),
        (lambda log: log.sort_values("customer", kind="stable"), "as read"),
        (lambda log: log[::-1], "reversed"),
        (lambda log: log.sort_values(["when", "item"]), "none"),
        (lambda log: log.sort_values("item", ascending=False), "none"),
        (by_number, "none"),
        (lambda log: by_number(log, ascending=False), "none"),
    ],
)
def test_the_order_of_an_export(export, expected):
    assert read(export(journeys.log()))[1] == expected


def test_an_export_that_is_sorted_by_name():
    log = journeys.log().assign(name=lambda log: log["item"].str[::-1])
    assert read(log.sort_values(["when", "name"]), name_column="name")[1] == "none"


def test_the_days_of_a_log_may_be_reversed_without_their_lines():
    days = np.tile([0, 0, 0, 1, 2, 2, 3], 300)
    rows = np.repeat(np.arange(300), 7)
    columns = (7 * (rows + np.tile(np.arange(7), 300))) % 60
    keys = types.SimpleNamespace(keys=[f"i{number}" for number in range(60)], names=None)
    newest_first = np.argsort(-days, kind="stable")
    for order, expected in ((newest_first, "as read"), (np.arange(2100)[::-1], "reversed")):
        history = of_lines(rows[order], columns[order], 1, 1e9 + 86400 * days[order])
        assert find_line_order(history, keys) == expected


def test_events_without_order_teach_none_and_count_alike():
    history = of_lines(np.repeat(np.arange(500), 2), np.tile([0, 1], 500), 1, 1e9)
    sequences = Sequences.of(history, "none")
    assert sequences.columns[::2].mean() == pytest.approx(0.5, abs=0.07)
    weights = Context.up_to(sequences, np.array([1])).weights
    assert weights["last"].tolist() == [0.5, 0.5]
    assert weights["recent"].tolist() == [0.75, 0.75]


def test_sessions_that_interleave_are_kept_apart():
    times, sessions = 1e9 + np.arange(5), [7, 8, 7, 8, 7]
    sequences = Sequences.of(of_lines(np.zeros(5), np.arange(5), 1, times, sessions), "as read")
    assert sequences.columns.tolist() == [1, 3, 0, 2, 4]
    assert sequences.visits.tolist() == [0, 0, 1, 1, 1]
