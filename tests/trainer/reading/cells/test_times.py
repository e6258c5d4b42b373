import contextlib
import datetime
import random
import subprocess
import sys
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trainer
from trainer import InputError
from trainer.reading.cells.times import read_times as read_cells_as_times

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
        "%y%m%d%H%M",
        "%y%m%d%H%M%S",
        "%d %b %Y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d-%b-%y %H:%M",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M",
        "%d.%m.%Y %H.%M.%S",
        "%Y:%m:%d %H:%M:%S",
        "%d/%m/%Y %Hh%M",
        "%Y-%m-%d %H:%M:%S.000 +0000 UTC",
        "%a %b %d %H:%M:%S UTC %Y",
        "%Y年%m月%d日 %H:%M",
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


def utc(iso):
    return datetime.datetime.fromisoformat(iso).replace(tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("Nov 12, 2023 2:23:00 PM PST", "2023-11-12 22:23"),
        ("Wed Jul 12 22:23:00 CEST 2023", "2023-07-12 20:23"),
        ("2023-11-12 22:23 JST", "2023-11-12 13:23"),
        ("2023/11/12 10:23:00 PM GMT+2", "2023-11-12 20:23"),
        ("2023/11/12 22:23 UTC-3:30", "2023-11-13 01:53"),
        ("Sun Nov 12 2023 22:23:00 GMT+0100 (Central European Standard Time)", "2023-11-12 21:23"),
        ("2023-11-12 22:23:00 -0300 -03", "2023-11-13 01:23"),
        ("2023-11-12T22:23+01:00[Europe/Paris]", "2023-11-12 21:23"),
        ("2023-11-12 22:23:00,25", "2023-11-12 22:23:00.25"),
        ("24/11/2023 10:23:00\u00a0p.\u00a0m.", "2023-11-24 22:23"),
        ("24/11/2023 12:23 a. m.", "2023-11-24 00:23"),
        ("2023. 11. 12. 오후 10:23:00", "2023-11-12 22:23"),
        ("2023/11/12 上午12:23", "2023-11-12 00:23"),
        ("1.69982778E+09", "2023-11-12 22:23"),
        ("1.69982778e+12", "2023-11-12 22:23"),
        ("45242.93263889", "2023-11-12 22:23"),
        ("45242,5", "2023-11-12 12:00"),
        ("45242", "2023-11-12"),
        ("2023111222", "2023-11-12 22:00"),
        ("1999123100", "1999-12-31"),
        *((month, "2023-11-01") for month in ("2023-11", "11/2023", "11.2023", "202311")),
        *((month, "2023-11-01") for month in ("Nov 2023", "noviembre de 2023", "2023年11月")),
        ("3. Mrz 2024", "2024-03-03"),
        ("Dienstag, 5. März 2024 um 18:05 Uhr", "2024-03-05 18:05"),
        ("mar. 14 nov. 2023", "2023-11-14"),
        ("1er août 2023 à 18h05", "2023-08-01 18:05"),
        ("5 de diciembre de 2023", "2023-12-05"),
        ("5 октября 2023 г.", "2023-10-05"),
        ("2023. okt. 5.", "2023-10-05"),
        ("Sept 3rd, 2023", "2023-09-03"),
    ],
)
def test_times_as_programs_and_other_languages_write_them(times, cell, iso):
    assert times([cell]) == [utc(iso)]


@pytest.mark.parametrize(
    "months",
    [
        "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "sty lut mar kwi maj cze lip sie wrz paź lis gru",
        "sij velj ožu tra svi lip srp kol ruj lis stu pro",
        "Ocak Şubat Mart Nisan Mayıs Haziran Temmuz Ağustos Eylül Ekim Kasım Aralık",
    ],
)
def test_a_year_of_months_in_another_language(write, months):
    lines = [f"u{at:02},mug,7 {name} 2023\n" for at, name in enumerate(months.split())]
    found = read_times(write("log.csv", "user,item,when\n" + "".join(lines)))
    assert found == [utc(f"2023-{month:02}-07") for month in range(1, 13)]


def test_a_place_has_its_offset_of_the_day(times):
    moments = [datetime.datetime(2023, 3, 12, hour, 30) for hour in (1, 3)]  # the clocks go on
    zone = zoneinfo.ZoneInfo("America/Denver")
    expected = [moment.replace(tzinfo=zone).timestamp() for moment in moments]
    assert times([f"{moment} {zone.key}" for moment in moments]) == expected


def test_cst_beside_cdt_is_chicago(times):
    found = times(["2023-01-05 10:00 CST", "2023-07-05 10:00 CDT"])
    assert found == [utc("2023-01-05 16:00"), utc("2023-07-05 15:00")]


@pytest.mark.parametrize(
    ("cell", "readings"),
    [
        ("2023-11-12 22:23 IST", r"UTC\+02:00 or UTC\+05:30"),
        ("Sun Nov 12 22:23:00 CST 2023", r"UTC-06:00 or UTC\+08:00"),
        ("5 listopada 2023", "month 10 or 11"),
    ],
)
def test_a_zone_or_a_month_with_two_meanings_names_both(times, cell, readings):
    with pytest.raises(InputError, match=readings):
        times([cell])


@pytest.mark.parametrize(
    "cell",
    [
        *("Jan-24", "31 Jan", "10:11:70", "2024", "2024-W05", "2024-Q1", "5 Sat 2024", "2024.1"),
        *("31 Feb 2024", "5 Smarch 2024", "2024023105", "1.69983E+09", "200105", "86400"),
        *("2024-01-31 18:05 XYZ", "2024-01-31 18:05:00-123", "2024-01-31 18:05 Europe/Atlantis"),
    ],
)
def test_no_date_is_made_up_for_a_bad_cell(times, cell):
    with pytest.raises(InputError, match=r"1 with a time that is missing or not a date \(line 3"):
        times(["2024013118", cell])


@pytest.mark.parametrize(
    ("numbers", "isos"),
    [
        ([2023111222, 2024010100], ["2023-11-12 22:00", "2024-01-01"]),
        ([45242.5, 45243.0], ["2023-11-12 12:00", "2023-11-13"]),
    ],
)
def test_hours_and_days_stored_as_numbers(numbers, isos):
    frame = pd.DataFrame({"user": ["a", "b"], "item": "x", "when": numbers})
    assert read_times(frame) == list(map(utc, isos))


def test_unix_times_stay_so_if_one_happens_to_spell_an_hour(times):
    seconds = [2024011105, 2024011165, 2024011195]
    assert times(seconds) == seconds


@pytest.mark.parametrize(
    "cells",
    [
        ["2024013199", "2024013177", "2024013188", "2024013118"],
        ["2024-01-31 18:00 CST", "2024-07-31 18:00 CDT"],
        ["5 listopada 2023", "5 grudnia 2023"],
    ],
)
def test_a_time_does_not_depend_on_where_the_file_is_cut(times, monkeypatch, cells):
    whole = times(cells)
    monkeypatch.setattr("trainer.reading.sources.lines._CHUNK_CHARACTERS", 1)
    assert times(cells) == whole


def test_rows_in_a_spelling_that_we_lack_are_not_to_be_skipped(times):
    sound = [f"2024-01-{day} 10:00" for day in range(10, 20)]
    with pytest.raises(InputError, match="3 of 13 rows") as refusal:
        times([*sound, "1 Tahsas 2016", "2 Tahsas 2016", "3 Tir 2016"])
    assert "--skip-bad-rows" not in str(refusal.value)
    with pytest.raises(InputError, match="--skip-bad-rows"):
        times([*sound, "0000-00-00", "0000-00-00", "0000-00-00"])


def test_a_time_is_the_same_alone_as_in_any_batch():
    cells = ["2024-01-31 18:05", "2024-01-31T18:05:00.5Z", "2024-01-31 18:05+05:30", "2024-01-31"]
    cells += ["1706724300", "20240131", "03/02/2024", "5 Okt 2023", "May 2024", "junk", ""]
    alone = [np.broadcast_to(read_cells_as_times(pa.array([cell]))[0], 3) for cell in cells]
    np.testing.assert_equal(read_cells_as_times(pa.array(cells)), alone)


def test_any_text_gives_times_or_an_input_error():
    pieces = [*"0123456789-/.:,+ TZ(午٣²", "2024", "12", "31", "99", "9999-12-31 24:00", "0001"]
    pieces += ["Jan", "lis", "PM", "GMT", "IST", " Asia/Tokyo", "E+09", "e99", "2024-01-31 18:05"]
    draw = random.Random(0)
    cells = ["".join(draw.choices(pieces, k=draw.randint(1, 7))) for _ in range(3000)]
    cells += [piece * 100_000 for piece in ("1", "1 ", "1:", "Jan ", "10:00 ", "9.")]
    read = 0
    for start in range(0, len(cells), 50):
        batch = pa.array(cells[start : start + 50])
        with contextlib.suppress(InputError):
            seconds = read_cells_as_times(batch)
            assert len(seconds) == len(batch)
            assert not np.isinf(seconds).any()
            read += np.isfinite(seconds).any(axis=1).sum()
    assert read > 30


def test_a_frames_periods_are_their_first_moments():
    months = pd.period_range("2023-12", periods=2, freq="M")
    frame = pd.DataFrame({"user": ["a", "b"], "item": "x", "when": months})
    assert read_times(frame) == [utc("2023-12-01"), utc("2024-01-01")]
