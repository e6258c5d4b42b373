"""Exports of a log that overlap, and those that only share a date."""

import pandas as pd
import pytest

import trainer
from tests.trainer import shop
from tests.trainer.counting.logs import count, export, quantities, random_log

pytestmark = pytest.mark.quick


def shop_log(has_clock):
    log = shop.log().rename(columns={"customer": "user", "product": "item"})
    return log if has_clock else log.assign(when=log["when"].dt.normalize())


def saved(folder, parts):
    for number, part in enumerate(parts):
        part.to_csv(folder / f"{number:03}.csv", index=False)
    return sorted(folder.iterdir())


def sums(log):
    return log.groupby(["user", "item"])["quantity"].sum().to_dict()


@pytest.mark.parametrize("has_clock", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_exports_that_overlap_count_once(tmp_path, has_clock, step):
    log = shop_log(has_clock)
    files = saved(tmp_path, [log[start : start + 700] for start in range(0, len(log), 500)])
    assert quantities(count(files[::step])) == sums(log)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_the_mornings_and_the_afternoons_exports_add_up(tmp_path, zone):
    log = shop_log(has_clock=False)
    log = log.assign(when=log["when"].dt.tz_localize(zone))
    morning, afternoon = log[:-20], log[-21:].copy()
    morning.loc[afternoon.index[0], "quantity"] = 3
    afternoon.loc[afternoon.index[0], "quantity"] = 2
    found = quantities(count(saved(tmp_path, [morning, afternoon])))
    assert sum(found.values()) == morning["quantity"].sum() + afternoon["quantity"].sum()


def test_three_and_then_two_on_one_date_are_five(tmp_path):
    morning = export(tmp_path / "am.csv", "ann,tea,3,2024-01-31")
    afternoon = export(tmp_path / "pm.csv", "ann,tea,2,2024-01-31")
    assert quantities(count([morning, afternoon])) == {("ann", "tea"): 5}


@pytest.mark.parametrize("later", [3, 5])
def test_what_cannot_be_told_is_asked(tmp_path, later):
    files = [
        export(tmp_path / "am.csv", "ann,tea,3,2024-01-31"),
        export(tmp_path / "pm.csv", f"ann,tea,{later},2024-01-31", "bo,jam,1,2024-01-31"),
    ]
    with pytest.raises(trainer.InputError, match=r"--overlap to count them once, or --no-overlap"):
        count(files)
    assert quantities(count(files, overlap=True))["ann", "tea"] == later
    assert quantities(count(files, overlap=False))["ann", "tea"] == 3 + later


def test_a_return_in_both_exports_is_taken_off_once(tmp_path):
    bought, returned = "ann,tea,10,2024-01-01 10:00", "ann,tea,-3,2024-01-09 10:00"
    files = [
        export(tmp_path / "a.csv", bought, returned),
        export(tmp_path / "b.csv", returned, "ann,tea,1,2024-01-10 10:00"),
    ]
    assert quantities(count(files)) == {("ann", "tea"): 8}


def test_equal_lines_of_one_file_add_up(tmp_path):
    twice = ["ann,tea,2,2024-01-31 10:00"] * 2
    files = [
        export(tmp_path / "a.csv", *twice),
        export(tmp_path / "b.csv", "bo,tea,1,2024-01-31 10:00"),
    ]
    assert quantities(count(files)) == {("ann", "tea"): 4, ("bo", "tea"): 1}


@pytest.mark.parametrize("clock", ["%F %H:%M", "%F"])
def test_exports_whose_clocks_differ_in_precision_overlap_too(tmp_path, clock):
    log = shop.log().rename(columns={"customer": "user", "product": "item"})
    log = log.assign(when=log["when"] + pd.Timedelta(seconds=17))
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    log.query("when < '2024-03-10'").to_csv(first, index=False)
    log.query("when >= '2024-03-01'").to_csv(second, index=False, date_format=clock)
    assert count([first, second]).events["value"].sum() == log["quantity"].sum()


def busy_parts(folder, clock):
    """A log's lines in two files by turns, as a cluster writes them. Its clock is coarse."""
    log = random_log(6000).assign(quantity=1)
    start = log["when"].min()
    log["when"] = (start + (log["when"] - start) / 90).dt.floor(clock)
    assert log.duplicated().sum() > 20
    return saved(folder, [log[::2], log[1::2]]), log


def test_events_that_agree_by_chance_in_the_parts_of_a_busy_log_add_up(tmp_path):
    files, log = busy_parts(tmp_path, "min")
    assert quantities(count(files)) == sums(log)


def test_parts_whose_clock_cannot_tell_events_apart_are_asked_about(tmp_path):
    files, log = busy_parts(tmp_path, "h")
    with pytest.raises(trainer.InputError, match=r"at the same time.*--no-overlap"):
        count(files)
    assert quantities(count(files, overlap=False)) == sums(log)
