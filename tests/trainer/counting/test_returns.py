"""A negative count is a return, and is taken off its pair's purchases."""

import pytest

import trainer
from tests.trainer.counting.logs import count, export, quantities, times_of

pytestmark = pytest.mark.quick

OTHERS = [f"u{n},tea,1,2024-01-01 10:00" for n in range(20)]
OF_OTHERS = {(f"u{n}", "tea"): 1 for n in range(20)}


@pytest.mark.parametrize("skip_bad_rows", [False, True])
def test_a_cancelled_order_is_gone(tmp_path, skip_bad_rows):
    order = "ann,bird,80995,2024-01-02 09:15", "ann,bird,-80995,2024-01-02 09:27"
    counts = count(export(tmp_path / "log.csv", *OTHERS, *order), skip_bad_rows=skip_bad_rows)
    assert quantities(counts) == OF_OTHERS
    assert (counts.shape, len(counts.events)) == ((20, 1), 20)


@pytest.mark.parametrize(
    ("by_day", "left_by_day"),
    [
        ([(1, 5), (2, 4), (3, -6)], {1: 3}),
        ([(3, -1), (1, 5), (2, 4)], {1: 5, 2: 3}),
        ([(1, -2), (2, 4)], {2: 4}),  # of a purchase from before the log
        ([(1, 2), (2, -9), (3, 4)], {3: 4}),
        ([(1, -1), (1, 3)], {1: 2}),
        ([(1, 0.1), (2, 0.2), (3, -0.3), (4, 1)], {4: 1}),
    ],
)
def test_a_return_cancels_the_latest_purchases_before_it(tmp_path, by_day, left_by_day):
    lines = [f"ann,jam,{quantity},2024-01-0{day}" for day, quantity in by_day]
    counts = count(export(tmp_path / "log.csv", *lines))
    assert dict(zip(times_of(counts).day, counts.events["value"], strict=True)) == left_by_day


@pytest.mark.parametrize("written", ["(2)", "2-", "−2"])
def test_a_return_as_ledgers_write_it(tmp_path, written):
    log = export(tmp_path / "log.csv", "ann,tea,5,2024-01-01", f"ann,tea,{written},2024-01-02")
    assert quantities(count(log, skip_bad_rows=True)) == {("ann", "tea"): 3}


def test_without_time_a_return_needs_the_flag(tmp_path):
    (tmp_path / "t.csv").write_text("user,item,n\nann,x,-2\nann,x,5\nbo,x,1\nbo,x,-1\ncy,y,-1\n")
    with pytest.raises(trainer.InputError, match=r"--model real.*for returns"):
        trainer.count_table(tmp_path / "t.csv")
    counts = trainer.count_table(tmp_path / "t.csv", skip_bad_rows=True)
    assert quantities(counts) == {("ann", "x"): 3}


def test_dislikes_are_not_taken_for_returns(tmp_path):
    dislikes = [f"u{n},jam,-1,2024-01-02 10:00" for n in range(8)]
    with pytest.raises(trainer.InputError, match=r"8 of 28 rows have a negative.*--model real"):
        count(export(tmp_path / "log.csv", *OTHERS, *dislikes))
