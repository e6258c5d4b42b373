"""A log's span is that of the mass of its events."""

import pandas as pd
import pytest

from tests.trainer import shop
from tests.trainer.counting.logs import count, times_of

pytestmark = pytest.mark.quick

LOG = shop.log().rename(columns={"customer": "user", "product": "item"})
START, END = LOG["when"].min(), LOG["when"].max()


def redated(lines, when):
    """The log with more lines, and its times as text, which can hold any year."""
    both = pd.concat([LOG, lines.assign(when=when)])
    return both.assign(when=both["when"].astype(str))


@pytest.mark.parametrize(
    ("lines", "when"),
    [
        (LOG[:1], "2025-04-29 10:00:00"),
        (LOG[:1], "2024-05-25 10:00:00"),
        (LOG.query("user == 'c0'"), "2025-04-01 10:00:00"),  # a whole invoice
        (LOG[-120:], LOG["when"][-120:] + pd.Timedelta(days=367)),  # a whole export
        (LOG[-900:-800], LOG["when"][-900:-800] + pd.Timedelta(days=730)),
        (LOG[::300], LOG["when"][::300] + pd.Timedelta(days=366)),
        *((LOG[::20], f"{day} 00:00:00") for day in ("9999-12-31", "2099-12-31", "1970-01-01")),
        (LOG[::2], "1900-01-01 00:00:00"),
    ],
)
def test_strays_stretch_nothing_and_are_not_lost(lines, when):
    log = redated(lines, when)
    counts = count(log)
    times = times_of(counts)
    assert (times.min(), times.max()) == (START, END)
    assert counts.events["value"].sum() == log["quantity"].sum()
    assert (times == END).sum() <= (LOG["when"] == END).sum() + 1


@pytest.mark.parametrize("has_clock", [True, False])
@pytest.mark.parametrize(("pause", "days"), [(60, 1), (900, 1), (365, 5)])
def test_a_log_that_resumes_ends_then(has_clock, pause, days):
    last_day = LOG[LOG["when"] >= END.normalize() - pd.Timedelta(days=days - 1)]
    later = last_day["when"] + pd.Timedelta(days=pause)
    if not has_clock:
        later = later.dt.normalize()
    assert times_of(count(redated(last_day, later.dt.strftime("%F %T")))).max() == later.max()


def test_wrong_years_that_begin_right_after_the_end_are_strays_too():
    busy = pd.concat([LOG.assign(user=LOG["user"] + copy) for copy in "ab"], ignore_index=True)
    slips = LOG[::200].assign(when=LOG["when"][::200] + pd.Timedelta(days=123))
    assert times_of(count(pd.concat([busy, slips]))).max() == END


def test_a_sparse_log_has_no_strays():
    months = pd.date_range("2001-01-01", periods=60, freq="MS").delete([55, 56, 57, 58])
    log = pd.DataFrame({"user": "ann", "item": "tea", "quantity": 1, "when": months})
    assert list(times_of(count(log))) == list(months)
