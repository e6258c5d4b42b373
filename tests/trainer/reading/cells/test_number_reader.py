import contextlib
import random

import numpy as np
import pyarrow as pa
import pytest

from tests.trainer.reading.conftest import read_cells
from trainer import InputError
from trainer.reading.cells.number_reader import NumberReader, is_number
from trainer.reading.tables.numbers import ObservationReader

pytestmark = pytest.mark.quick

QUESTION = "line 2: .* decimals or for thousands. Give --decimal point or --decimal comma"


@pytest.fixture
def numbers(write):
    def read(cells, delimiter=",", **options):
        lines = [f'r{at}{delimiter}"{cell}"\n' for at, cell in enumerate(cells)]
        path = write("t.csv", f"name{delimiter}x\n" + "".join(lines))
        return ObservationReader(path, "x", **options).by_group()[None].values

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" (US$12.25)", " US$1,300.50 ", " US$-   "], [-12.25, 1300.5, 0]),
        (["-R$ 12,25", "R$ 1.300,50", "R$ -"], [-12.25, 1300.5, 0]),
        (["12,25- zł", "1 300,50 zł", "7"], [-12.25, 1300.5, 7]),
        (["0", "EUR −12.25", "EUR 1,300.50"], [0, -12.25, 1300.5]),
        (["CHF 1’300.50", "CHF 12.–"], [1300.5, 12]),
        (["12,- €", "1.300,50 €"], [12, 1300.5]),
        (["₩1,300,500", "₩1,200"], [1300500, 1200]),
        (["1.300.500", "1.200"], [1300500, 1200]),
        (["₹1,23,456.50", "₹12,34,56,789"], [123456.5, 123456789]),
        (["Rs.500", "Rs.1,200.50"], [500, 1200.5]),
        (["$.50", "$1e3"], [0.5, 1000]),
        (["1.033", "2.125"], [1.033, 2.125]),
        (["1.033", "885", "0.125"], [1.033, 885, 0.125]),
    ],
)
def test_money_and_thousands_as_spreadsheets_write_them(numbers, cells, expected):
    assert numbers(cells).tolist() == expected
    assert all(is_number(cell) for cell in cells if any(map(str.isdigit, cell)))


def test_marks_for_a_gap(numbers):
    marks = ["-", "?", "..", ":", "n.a.", "N.A.", "#DIV/0!", "#VALUE!", "—", "NULL"]
    np.testing.assert_equal(numbers(["1.5", *marks, "-2"]), [1.5, *[np.nan] * len(marks), -2])


@pytest.mark.parametrize(
    "cell", ["5k", "$1.2M", "12 kg", "<5", "3-4", "(5", "--5", "-(5)", "1.2.3", "1,2,3", "5..", "$"]
)
def test_no_number_is_made_up_for_a_bad_cell(numbers, cell):
    with pytest.raises(InputError, match=r"line 3: .* is not a number"):
        numbers(["1.5", cell])


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["2.450 €", "990 €"], ","),
        (["2.450", "990"], "\t"),
        (["$2.450", "$1.990"], ","),
        (["2.450", "13.883"], ";"),
    ],
)
def test_a_point_that_may_group_thousands_is_asked_about(numbers, cells, delimiter):
    with pytest.raises(InputError, match=QUESTION):
        numbers(cells, delimiter)
    assert numbers(cells, delimiter, decimal="comma")[0] == 2450
    assert numbers(cells, delimiter, decimal="point")[0] == 2.45


def test_so_it_is_in_counts(write):
    path = write("t.csv", "user,item,plays\nann,x,2.450\nbob,x,1.200\n")
    with pytest.raises(InputError, match=QUESTION):
        read_cells(path)
    assert read_cells(path, decimal="comma") == {("ann", "x"): 2450, ("bob", "x"): 1200}


@pytest.mark.parametrize("cells", [["1.200", "885"], ["885", "1.200"], ["1.200", "2,5"]])
def test_no_cut_between_batches_turns_a_thousand_into_a_fraction(cells):
    reader = NumberReader(None, ",")
    reader.read(pa.array(cells[:1]), str)
    with pytest.raises(InputError, match=r"'1\.200' may stand for decimals or for thousands"):
        reader.read(pa.array(cells[1:]), str)


def test_values_in_a_second_currency_are_not_to_be_skipped(write):
    lines = [f"u{at},x,{sign}{at + 1}\n" for at, sign in enumerate("$$$$$€€€")]
    with pytest.raises(InputError, match=r"3 of 8 rows.*one currency") as refusal:
        read_cells(write("t.csv", "user,item,spent\n" + "".join(lines)))
    assert "--skip-bad-rows" not in str(refusal.value)


def test_any_text_gives_numbers_or_an_input_error():
    pieces = [*"0123456789.,-−+() '$%eE٣²", "000", "US$", "zł", "Rs.", "inf", "e999", "\n"]
    draw = random.Random(0)
    cells = ["".join(draw.choices(pieces, k=draw.randint(1, 6))) for _ in range(3000)]
    cells += [piece * 100_000 for piece in ("1", "1,", "1 ", "$", "a.", "-", ",000")]
    read = 0
    for start in range(0, len(cells), 30):
        batch = cells[start : start + 30]
        reader = NumberReader(draw.choice([None, "point", "comma"]), None)
        with contextlib.suppress(InputError):
            values, unreadable = reader.parse(pa.array(batch), str)
            assert np.isnan(values[unreadable]).all()
            read += np.isfinite(values).sum()
        for cell in batch:
            assert is_number(cell) in (True, False)
    assert read > 300
