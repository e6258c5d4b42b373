"""What stands around a table's data, and what a cell or a sheet holds besides."""

import csv
import datetime
import io
import json
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.reading.conftest import read_cells, read_words
from tests.trainer.reading.formats.test_records import workbook
from trainer import InputError
from trainer.reading.tables.numbers import ObservationReader

pytestmark = pytest.mark.quick

HEADER = ["buyer", "ware", "n"]
ROWS = [[f"b{n % 4}", f"w{n}", 1 + n % 3] for n in range(9)]
CELLS = {(row, column): value for row, column, value in ROWS}
SAMPLE = np.random.default_rng(0).lognormal(4, 0.4, 12).round(2).tolist()
LABELLED = [[f"Shop {n}", value] for n, value in enumerate(SAMPLE)]
TOTAL, MEAN = round(sum(SAMPLE), 2), round(np.mean(SAMPLE), 2)
CARTS = {"ann": ["oat milk", "jam"], "bo": ["jam"], "cy": ["café", "Earl's, grey", "tea"]}
CART_CELLS = Counter((row, item) for row, items in CARTS.items() for item in items)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def sample(path, column="x", **options):
    return ObservationReader(path, column, **options).by_group()[None].values.tolist()


@pytest.mark.parametrize("above", ["", "\ufeff", "Weekly sales\n\n", "Weekly sales,,\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_exports_joined_end_to_end(write, above, quoting):
    exports = [above + as_csv([HEADER, *rows], quoting=quoting) for rows in (ROWS[:4], ROWS[4:])]
    path = write("t.csv", "".join(exports))
    assert read_cells(path) == CELLS
    assert sample(path, "n") == [value for *_, value in ROWS]


@pytest.mark.parametrize("header", [["ware", "buyer", "n"], ["Buyer", "Ware", "N"]])
def test_a_joined_export_with_another_header_is_refused(write, header):
    path = write("t.csv", as_csv([HEADER, *ROWS, header, ["w1", "b1", 1]]))
    with pytest.raises(InputError, match="line 11 is another header"):
        read_cells(path, columns="buyer,ware")


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("customer,product\n--------,-------\n", "{},{}\n"),
        ("| customer | product |\n|:---|---:|\n", "| {} | {} |\n"),
        ("Who,What\ncustomer,product\n", "{},{}\n"),
    ],
)
def test_a_ruler_or_a_row_of_groups_is_no_pair(write, top, line):
    path = write("t.csv", top + "".join(line.format(*pair) for pair in CELLS))
    assert read_cells(path).keys() == CELLS.keys()


def test_a_last_key_may_read_like_a_note(write):
    path = write("t.csv", as_csv([HEADER, *ROWS, ["Printed on Demand", "w1", 2]]))
    assert read_cells(path) == CELLS | {("Printed on Demand", "w1"): 2}


def test_a_row_that_equals_a_header_of_numbers_is_data(write):
    assert read_cells(write("t.csv", "0,1\n0,1\n2,3\n"), header=True).keys() == {
        ("0", "1"),
        ("2", "3"),
    }


@pytest.mark.parametrize(
    "note",
    ["(9 rows)", "9 rows selected.", "Source: the till, 2024", "\nConfidential", "All in units,,"],
)
def test_a_note_below_the_table(write, tmp_path, note):
    text = as_csv([HEADER, *ROWS]) + note + "\n"
    sheet = workbook(tmp_path / "t.xlsx", Data=csv.reader(io.StringIO(text)))
    for path in (write("t.csv", text), sheet):
        assert read_cells(path) == CELLS
    for n, row in enumerate(ROWS):
        write(f"days/{n}.csv", as_csv([HEADER, row, ["b0", "w0", 0]]) + note)
    assert read_cells(tmp_path / "days") == CELLS


@pytest.mark.parametrize("rows", [[["x"], *zip(SAMPLE)], [["shop", "x"], *LABELLED]])
@pytest.mark.parametrize("note", ["(12 rows)", "Source: the till, 2024", "Weighed by hand"])
def test_a_note_below_a_sample(write, rows, note):
    assert sample(write("t.csv", as_csv(rows) + note)) == SAMPLE


def test_a_last_text_is_no_note(write):
    for text in ("text\ntea\nSource: jam\n", 'id,text\n1,tea\n2,"\nSource: jam"\n'):
        assert read_words(write("t.csv", text), text_column="text").keys() == {
            "tea",
            "Source:",
            "jam",
        }


@pytest.mark.parametrize(
    "further",
    [
        [["", "m3/s"]],
        [["Gauge", "2. How much flowed in 2023?"], ['{"Id":"g"}', '{"Id":"Q2"}']],
    ],
)
def test_further_header_rows_may_hold_digits(write, caplog, further):
    assert sample(write("t.csv", as_csv([["shop", "x"], *further, *LABELLED]))) == SAMPLE
    assert f"{len(further)} row(s) without a number" in caplog.text


@pytest.mark.parametrize("row", [["Shop 77", "lots"], ["", "<0.5"], ["", "3 .5"]])
def test_a_bad_first_value_is_no_header(write, row):
    with pytest.raises(InputError, match=r"line 2: .* is not a number"):
        sample(write("t.csv", as_csv([["shop", "x"], row, *LABELLED])))


@pytest.mark.parametrize(
    "rows",
    [
        [*LABELLED, ["Total", TOTAL], ["Average", MEAN], ["Max", max(SAMPLE)]],
        [["All shops", TOTAL], *LABELLED],
        [*LABELLED, ["", TOTAL], ["", MEAN]],
        [*LABELLED, ["Yhteensä", TOTAL]],
        [*LABELLED, ["Mean", MEAN], ["SD", 21.5], ["N", 12]],
        [*LABELLED, ["Median", np.median(SAMPLE)]],
        [*LABELLED, ["Total", TOTAL], ["Std Dev", 21.5]],
        [*LABELLED[:5], ["North total", sum(SAMPLE[:5])], *LABELLED[5:], ["Summe", TOTAL]],
    ],
)
def test_summary_rows_are_left_out_of_a_sample(write, rows):
    assert sample(write("t.csv", as_csv([["shop", "x"], *rows]))) == SAMPLE


def test_a_row_that_is_only_named_like_a_summary_is_data(write):
    rows = [["shop", "x"], ["All Saints", 3.0], *LABELLED, ["Max", 4.0]]
    assert sample(write("t.csv", as_csv(rows))) == [3, *SAMPLE, 4]


def test_one_of_a_series_may_equal_the_sum_of_the_others(write):
    rows = [["shop", "x"], *LABELLED, ["Shop 12", TOTAL]]
    assert sample(write("t.csv", as_csv(rows))) == [*SAMPLE, TOTAL]


@pytest.mark.parametrize(
    "rows",
    [
        [["Total", "Total", 18], *ROWS],
        [*ROWS, ["All", "All", 18]],
        [ROWS[0], ["b0", "Total", 1], *ROWS[1:], ["b1", "Total", 17], ["Total", "Total", 18]],
    ],
)
def test_totals_and_subtotals_of_pairs_are_bad_rows(write, rows):
    assert read_cells(write("t.csv", as_csv([HEADER, *rows])), skip_bad_rows=True) == CELLS


def test_a_row_of_groups_above_the_header_of_baskets(write):
    baskets = "tea,jam\njam\n" * 3
    path = write("t.csv", "Food,Food\nItem 1,Item 2\n" + baskets + "(6 rows)\n")
    assert read_cells(path, input="baskets") == read_cells(write("b.csv", baskets), input="baskets")


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("Masse\n57,3\n8,25\n", "Masse", [57.3, 8.25]),
        ("3,05\n4,75\n", "1", [3.05, 4.75]),
        ("1.250\n1.375\n", "1", [1.25, 1.375]),
        ("3,5\n4\n", "1", [3.5, 4]),
        ("1,200.5\n950\n", "1", [1200.5, 950]),
        ("a,b\n3,05\n4,75\n", "1", [3, 4]),
        ("3,05\n4,75\n", "2", [5, 75]),
    ],
)
def test_one_column_with_commas(write, text, column, values):
    assert sample(write("t.csv", text), column) == values


def test_one_number_or_two_fields_is_asked(write):
    with pytest.raises(InputError, match="one number or two fields"):
        sample(write("t.csv", "# Weights\n57,3\n61,8\n"), "1")
    path = write("t.csv", "57,3\n61,8\n")
    with pytest.raises(InputError, match=r"--decimal comma.*--delimiter"):
        sample(path, "1")
    assert sample(path, "1", decimal="comma") == [57.3, 61.8]
    assert sample(path, "1", delimiter="comma") == [57, 61]


@pytest.mark.parametrize(
    "spell",
    [
        repr,
        json.dumps,
        lambda items: str(np.array(items)),
        lambda items: repr(list(np.array(items))),
    ],
    ids=["python", "json", "numpy", "numpy scalars"],
)
def test_a_list_written_in_a_cell(write, spell):
    rows = [[row, spell(items)] for row, items in CARTS.items()]
    path = write("t.csv", as_csv([["shopper", "cart"], *rows]))
    unquoted = write("t.txt", "".join("\t".join(row) + "\n" for row in rows))
    assert read_cells(path, header=True) == read_cells(path, input="lists") == CART_CELLS
    assert read_cells(unquoted, input="lists") == CART_CELLS
    baskets = write("b.txt", "\n".join(cart for _, cart in rows))
    assert read_cells(baskets, input="baskets") == read_cells([*CARTS.values()], input="baskets")


@pytest.mark.parametrize("key", ["[{}, large]", "[10{}]", "('w{}', 'NOUN')"])
def test_keys_of_several_parts_are_no_lists(write, key):
    cells = {("a", key.format(n)): n for n in (1, 2, 3)}
    path = write("t.csv", as_csv([HEADER, *([*pair, n] for pair, n in cells.items())]))
    assert read_cells(path) == cells


def test_a_vector_as_r_writes_it(write):
    path = write("t.csv", as_csv([["user", "items"], ["a", 'c("tea", "jam")'], ["b", "tea"]]))
    assert read_cells(path).keys() == {("a", "tea"), ("a", "jam"), ("b", "tea")}


def test_brackets_around_a_name_make_no_list(write):
    path = write("t.csv", "a,[unknown],1\nb,{4F-2A},1\n")
    assert read_cells(path).keys() == {("a", "[unknown]"), ("b", "{4F-2A}")}


@pytest.mark.parametrize("input", [None, "lists"])
def test_lists_with_a_time(write, input):
    rows = [[row, items, f"2024-03-0{day}"] for day, (row, items) in enumerate(CARTS.items(), 1)]
    frame = pd.DataFrame(rows, columns=["user", "items", "day"])
    for source in (frame, write("t.csv", frame.to_csv())):
        assert read_cells(source, input=input, time="day") == CART_CELLS
    with pytest.raises(InputError, match="a list must stand in one cell"):
        read_cells(frame.assign(items="tea jam"), input="lists", time="day")


def test_a_date_and_a_clock_in_two_columns(tmp_path):
    clocks = [datetime.time(18, 5), datetime.time(0, 30, 15)]
    days = pd.to_datetime(["2024-01-31", "2024-02-03"])
    frame = pd.DataFrame({"user": ["a", "b"], "item": "x", "Date": days, "Time": clocks})
    frame.to_csv(tmp_path / "t.csv", index=False, date_format="%d.%m.%Y")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for source in (frame, *tmp_path.iterdir()):
        times = trainer.count_table(source, time="date,time").events["time"]
        assert sorted(times) == [days[0].timestamp() + 65100, days[1].timestamp() + 1815]


def test_merged_cells_stand_in_each_of_their_rows(tmp_path):
    grouped = pd.DataFrame(ROWS, columns=HEADER).groupby(["buyer", "ware"]).sum()
    grouped.to_excel(tmp_path / "a.xlsx")
    grouped.to_excel(tmp_path / "b.xlsx", startrow=2, startcol=1)
    assert read_cells(tmp_path / "a.xlsx") == read_cells(tmp_path / "b.xlsx") == CELLS


def test_a_sheet_for_each_year(tmp_path):
    sheets = {
        "2022": [HEADER, *ROWS[:4], ["Source: the till"]],
        "Prices": [["ware", "price"], ["w1", 2]],
        "2023": [["Sales of 2023"], *(row[::-1] for row in [HEADER, *ROWS[4:]])],
    }
    path = workbook(tmp_path / "t.xlsx", **sheets)
    assert read_cells(path) == CELLS
    assert sample(path, "price", sheet="prices") == [2]
    assert read_cells(path, sheet=2022) == dict(list(CELLS.items())[:4])
    with pytest.raises(InputError, match=r"no sheet '2024'.* '2022', 'Prices', '2023'"):
        read_cells(path, sheet="2024")
    sheets["2023"][3][0] = "lots"
    with pytest.raises(InputError, match="sheet '2023', row 4"):
        read_cells(workbook(path, **sheets))


def test_sheets_that_repeat_rows_are_not_added_up(tmp_path):
    path, whole = tmp_path / "t.xlsx", [HEADER, *ROWS]
    assert read_cells(workbook(path, a=whole, sorted=[HEADER, *ROWS[::-1]])) == CELLS
    halves = {"a": whole[:5], "b": [["Buyer", "Ware", "N"], *ROWS[4:]]}
    assert read_cells(workbook(path, **halves)) == CELLS
    for sheets in ({"a": whole, "filtered": whole[:5]}, halves | {"all": whole}):
        with pytest.raises(InputError, match=r"repeats 4 rows of the sheet 'a'.* --sheet"):
            read_cells(workbook(path, **sheets))


def test_sheets_of_a_log_that_overlap_count_once(tmp_path):
    events = [[*row, f"2024-01-1{day} 10:15:07"] for day, row in enumerate(ROWS)]
    sheets = {"a": [[*HEADER, "at"], *events[:6]], "b": [[*HEADER, "at"], *events[4:]]}
    assert read_cells(workbook(tmp_path / "t.xlsx", **sheets), time="at") == CELLS


def test_a_formulas_error_is_a_bad_cell_of_a_matrix(tmp_path):
    rows = [[None, "x", "y"], ["a", 1, 2], ["b", "#DIV/0!", 4]]
    with pytest.raises(InputError, match="row 3, field 2: '#DIV/0!'"):
        read_cells(workbook(tmp_path / "t.xlsx", Data=rows), input="matrix")


def test_a_formulas_error_in_libreoffices_format(tmp_path):
    number = '<table:table-cell office:value-type="float" office:value="2"/>'
    error = (
        '<table:table-cell office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>'
    )
    rows = "".join(f"<table:table-row>{number}{x}</table:table-row>" for x in (number, error))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    with pytest.raises(InputError, match="row 2, field 2: '#DIV/0!'"):
        read_cells(tmp_path / "t.ods", input="matrix")


@pytest.mark.parametrize(
    "text",
    [
        as_csv([HEADER, *ROWS], delimiter="\t"),
        "<html><body><h1>Sales</h1>" + pd.DataFrame(ROWS, columns=HEADER).to_html(),
    ],
    ids=["text", "html"],
)
def test_a_table_that_is_only_named_xls(write, text):
    assert read_cells(write("t.xls", text)) == CELLS
