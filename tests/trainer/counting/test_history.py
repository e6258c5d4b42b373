"""Counts keep the order of a log's lines, its sessions and its anonymous visits."""

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.counting.logs import (
    count,
    export,
    in_order,
    quantities,
    shrink_pieces,
    steps_of,
    stored_files,
    visited_log,
    visits_of,
)
from trainer import InputError
from trainer.counting.events import split_by_time

pytestmark = pytest.mark.quick

LOG = visited_log()
IS_GUEST = LOG["user"] == ""


def test_steps_are_in_the_order_of_time_and_then_of_the_file(tmp_path):
    count(LOG, session="visit", out=tmp_path / "counts")
    counts = trainer.load_counts(tmp_path / "counts")
    assert steps_of(counts) == in_order(LOG[~IS_GUEST], "user")
    assert visits_of(counts) == sorted(in_order(LOG[IS_GUEST], "visit").values())
    _, sizes = np.unique(counts.history["session"], return_counts=True)
    assert sizes.tolist() == [5] * 90


def test_guests_change_nothing_else():
    log = LOG.assign(item=LOG["item"].mask(IS_GUEST & (LOG.index % 5 == 0), "only for guests"))
    plain = stored_files(count(log, skip_bad_rows=True))
    with_guests = stored_files(count(log, session="visit"))
    changed = {name for name in plain if plain[name] != with_guests[name]}
    assert changed == {"history.npy", "manifest.json"}


def test_overlapping_exports_in_spilled_pieces_give_the_same_steps(tmp_path, monkeypatch):
    log = LOG.sort_values("when", kind="stable")
    log[:400].to_csv(tmp_path / "a.csv", index=False)
    log[250:].to_csv(tmp_path / "b.csv", index=False)
    whole = count(tmp_path, session="visit")
    assert steps_of(whole) == in_order(LOG[~IS_GUEST], "user")
    assert visits_of(whole) == sorted(in_order(LOG[IS_GUEST], "visit").values())
    shrink_pieces(monkeypatch, 200)
    cut = count(tmp_path, session="visit", memory="1G", threads=2)
    assert stored_files(cut) == stored_files(whole)


def test_a_session_that_is_used_again_is_another_visit():
    days = ["2024-01-01", "2024-01-01", "2024-01-05", "2024-01-05", "2024-01-06", "2024-01-06"]
    users = [None] * 4 + ["ann", "bob"]
    log = pd.DataFrame({"user": users, "item": list("abbaab"), "when": days, "visit": 1})
    counts = trainer.count_table(log, time="when", session="visit")
    assert visits_of(counts) == [["a", "b"], ["b", "a"]]
    assert steps_of(counts) == {"ann": ["a"], "bob": ["b"]}


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG, {"session": "visit"}, "--session is for a dated log"),
        (LOG[IS_GUEST], {"session": "visit", "time": "when"}, "--columns SESSION,COLUMN"),
        (LOG.assign(visit=""), {"session": "visit", "time": "when"}, "150 with an empty row"),
    ],
)
def test_what_sessions_cannot_do_is_named(log, options, message):
    with pytest.raises(InputError, match=message):
        trainer.count_table(log, columns="user,item", **options)


def test_a_return_in_the_test_period_is_not_known_before_it(tmp_path):
    lines = (
        *("ann,jam,5,2024-01-01", "ann,jam,-1,2024-01-02", "bob,vase,1,2024-01-02"),
        *("ann,jam,-3,2024-01-04", "bob,vase,-1,2024-01-04", "cy,jam,2,2024-01-05"),
    )
    counts = count(export(tmp_path / "log.csv", *lines))
    earlier, later, _ = split_by_time(counts, "2024-01-03", 0, counts.config.resources)
    assert quantities(earlier) == {("ann", "jam"): 4, ("bob", "vase"): 1}
    assert later["value"].tolist() == [2]
