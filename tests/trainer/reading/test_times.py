import datetime
import subprocess
import sys

import pandas as pd
import pytest

import trainer
from trainer import InputError

pytestmark = pytest.mark.quick

MOMENTS = [datetime.datetime(2024, 1, 31, 18, 5), datetime.datetime(2024, 2, 3, 0, 30)]
SECONDS = [moment.replace(tzinfo=datetime.UTC).timestamp() for moment in MOMENTS]


def read_times(source, **options):
    """Each line's time, in the order of the rows' keys."""
    counts = trainer.count_table(source, time="when", **options)
    by_key = {counts.rows.keys[event["row"]]: event["time"] for event in counts.events}
    return [by_key[key] for key in sorted(by_key)]


@pytest.fixture
def times(write):
    def read(cells, **options):
        lines = "".join(f'u{at},mug,"{cell}"\n' for at, cell in enumerate(cells))
        path = write("log.csv", "user,item,when\n" + lines)
        return read_times(path, **options)

    return read


@pytest.mark.parametrize(
    "format",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.000+00:00",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%m/%d/%y %H:%M",
        "%Y%m%d%H%M%S",
        "%d %b %Y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d-%b-%y %H:%M",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
def test_dates_as_people_write_them(times, format):
    assert times([moment.strftime(format) for moment in MOMENTS]) == SECONDS


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(times, unit):
    assert times([int(seconds) * unit for seconds in SECONDS]) == SECONDS


def test_an_offset_is_taken_off(times):
    assert times(["2024-01-31 20:05+02:00", "2024-02-02 19:30 -0500"]) == SECONDS


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_typed_columns(tmp_path, suffix):
    frame = pd.DataFrame({"user": ["a", "b"], "item": "x", "when": MOMENTS})
    path = tmp_path / f"log.{suffix}"
    (frame.to_parquet if suffix == "parquet" else frame.to_excel)(path, index=False)
    for source in (frame, path):
        assert read_times(source) == SECONDS


def test_the_command_reads_nanoseconds_without_pandas(tmp_path):
    when = (pd.DatetimeIndex(MOMENTS).as_unit("ns") + pd.Timedelta(1, "ns")).tz_localize("UTC")
    pd.DataFrame({"user": ["a", "b"], "item": "x", "when": when}).to_parquet(tmp_path / "t.parquet")
    words = ["count", tmp_path / "t.parquet", "--time", "when", "--out", tmp_path / "counts"]
    subprocess.run([sys.executable, "-m", "trainer", *words], check=True)
    assert trainer.load_counts(tmp_path / "counts").events["time"].tolist() == SECONDS


def test_an_ambiguous_day_and_month_names_the_remedy(times):
    cells = ["03/02/2024 00:30", "04/02/2024 00:30"]
    with pytest.raises(InputError, match=r"2024-02-03 or 2024-03-02.*--date-order dmy or mdy"):
        times(cells)
    assert times(cells, date_order="dmy")[0] == SECONDS[1]


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["31/01/2024", "01/31/2024"], {}, "Write all alike"),
        (["31/01/2024", "03/02/2024"], {"date_order": "mdy"}, "Give --date-order dmy"),
        (["2024-01-31", "2024-02-30"], {}, "2024-02-30"),
        (["2024-01-31", "yesterday"], {}, "yesterday"),
        (["12", "13"], {}, "Unix time"),
    ],
)
def test_what_is_no_time_is_refused(times, cells, options, cause):
    with pytest.raises(InputError, match=cause):
        times(cells, **options)


def test_a_line_without_a_time_can_be_skipped(times, said):
    assert times(["2024-01-31 18:05", "", "2024-02-03 00:30"], skip_bad_rows=True) == SECONDS
    assert "Left out 1 of 3 rows" in said.text


@pytest.mark.parametrize(
    "clock",
    [
        "10:00+99:99",
        "10:00+24:00",
        "10:00-02:60",
        "24:59:69",
        "24:00:01",
        "24:30",
        "25:00",
        "10:00:61",
        "13:00 AM",
        "24:00 PM",
    ],
)
def test_a_time_that_no_clock_shows_is_a_bad_row(times, clock):
    with pytest.raises(InputError, match=r"1 with a time that is missing or not a date \(line 3"):
        times(["2024-01-31 18:05", f"2024-01-31 {clock}"])


@pytest.mark.parametrize(
    ("clock", "iso"),
    [
        ("24:00:00", "2024-02-01T00:00Z"),
        ("23:59:60", "2024-02-01T00:00Z"),
        ("12:05 AM", "2024-01-31T00:05Z"),
        ("12:05 PM", "2024-01-31T12:05Z"),
        ("13:00 PM", "2024-01-31T13:00Z"),
        ("10:00+14:00", "2024-01-31T10:00+14:00"),
        ("10:00-09:30", "2024-01-31T10:00-09:30"),
    ],
)
def test_the_edges_of_the_clock_are_times(times, clock, iso):
    assert times([f"31 Jan 2024 {clock}"]) == [datetime.datetime.fromisoformat(iso).timestamp()]
