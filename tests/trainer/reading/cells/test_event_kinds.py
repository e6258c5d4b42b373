"""`--events` weighs a column of words, and no word is dropped or guessed."""

import pandas as pd
import pytest

import trainer
from tests.trainer.counting.logs import quantities
from trainer import InputError

pytestmark = pytest.mark.quick

KINDS = ["view", " View", "Add  to cart", "BUY", "remove", "view"]
LOG = pd.DataFrame({"user": list("aaabbb"), "item": list("xxxxyz"), "event": KINDS})


@pytest.mark.parametrize(
    "events",
    [
        "view=0.5, add to Cart = 3,buy=10,remove=0,unseen=2,",
        {"view": 0.5, "Add to cart": 3, "buy": 10, "remove": 0},
    ],
)
def test_each_line_counts_by_its_kind(events):
    counts = trainer.count_table(LOG, events=events)
    assert quantities(counts) == {("a", "x"): 4, ("b", "x"): 10, ("b", "z"): 0.5}


def test_kinds_may_be_codes():
    counts = trainer.count_table(LOG.assign(event=[1.0, 1, 2, 4, 4, 1]), events="1=1,2=5,4=0")
    assert quantities(counts) == {("a", "x"): 7, ("b", "z"): 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"words, not numbers: 'view' \(3\), .*--events 'view=1,add to cart=1,buy=1"),
        ({"events": "view=1,buy=9"}, r"no weight: 'add to cart' \(1\), 'remove' \(1\)"),
        ({"events": "view=1,buy"}, "with a number, .* not 'buy'"),
        ({"events": "view=1,View=2"}, "two weights"),
        ({"events": "view=-1"}, "negative"),
        ({"events": "view=1", "columns": "user,item"}, "--columns ROW,COLUMN,KIND"),
        ({"events": "view=1", "real": True}, "a table of counts"),
    ],
)
def test_a_mistake_stops_it_even_if_bad_rows_may_be_skipped(options, message):
    with pytest.raises(InputError, match=message):
        trainer.count_table(LOG, skip_bad_rows=True, **options)
