import numpy as np
import pandas as pd
import pytest

from tests.trainer.reading.conftest import read_cells
from trainer import InputError

pytestmark = pytest.mark.quick

CODES = ["c1", "c2", "c3", "c4"]


def table_of(keys):
    return "user,item\n" + "".join(f"{key},mug\n" for key in keys)


@pytest.mark.parametrize(
    ("others", "mark"),
    [
        *((CODES, mark) for mark in ("NULL", "\\N", "#N/A", "NA", "(not set)", "-", "nan")),
        (["Ann Lee", "Bob", "Eve", "Mo"], "NA"),
        ([f"{name}@shop.example" for name in "abcd"], "null"),
        (["US", "DE", "FR", "JP"], "NULL"),
    ],
)
def test_a_mark_unlike_the_other_identifiers_is_missing(write, said, others, mark):
    path = write("t.csv", table_of([mark, *others, mark]))
    with pytest.raises(InputError, match=r"2 with an empty row identifier \(line 2"):
        read_cells(path)
    assert read_cells(path, skip_bad_rows=True) == {(key, "mug"): 1 for key in others}
    assert "Left out 2 of 6 rows" in said.text


@pytest.mark.parametrize(
    "keys",
    [
        "US NA DE FR JP",
        "the null none nan . ? of a to",
        "Ann Nan Null None Bob Eve Mo",
        "u1 u2 u3 u4 Ann null",
    ],
)
def test_a_mark_like_the_others_is_an_identifier(write, keys):
    found = read_cells(write("t.csv", table_of(keys.split())))
    assert found == {(key, "mug"): 1 for key in keys.split()}


def test_a_mark_is_missing_among_the_columns_and_in_later_batches():
    frame = pd.DataFrame({"user": "ann", "item": CODES + ["NA"] * 600_000})
    assert read_cells(frame, skip_bad_rows=True) == {("ann", key): 1 for key in CODES}


def test_a_formula_error_in_a_matrix_is_a_bad_cell_though_a_dash_is_a_gap(write):
    text = ",x,y\na,1,{}\nb,3,4\n"
    for real in (False, True):
        with pytest.raises(InputError, match="line 2, field 3: '#DIV/0!' is not a number"):
            read_cells(write("t.csv", text.format("#DIV/0!")), input="matrix", real=real)
    assert len(read_cells(write("t.csv", text.format("-")), input="matrix", real=True)) == 3
    frame = pd.DataFrame({"x": [1, np.nan], "y": [2, "#REF!"]})
    with pytest.raises(InputError, match="row 2, column 'y': '#REF!' is not a number"):
        read_cells(frame, input="matrix")
