import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from trainer.errors import InputError
from trainer.reading.options import TableOptions
from trainer.reading.tables import read_table

pytestmark = pytest.mark.quick

COUNTS = np.array([[1, 0, 2], [0, 0, 0], [3, 4, 0], [0, 5, 0]])
NAMED = pd.DataFrame(COUNTS, index=list("abcd"), columns=list("xyz"))


def dense(table, empty=0.0):
    matrix = np.full((len(table.row_keys), len(table.column_keys)), empty)
    matrix[table.rows, table.columns] = table.values
    return matrix


@pytest.fixture
def read(tmp_path):
    def read(text, real=False, **options):
        (tmp_path / "m.txt").write_text(text)
        options = TableOptions(**options)
        return read_table(tmp_path / "m.txt", input="matrix", real=real, options=options)

    return read


def test_every_format_gives_the_same_counts(tmp_path):
    sparse = scipy.sparse.csr_array(COUNTS)
    scipy.io.mmwrite(tmp_path / "m.mtx", sparse)
    (tmp_path / "m.mtx.gz").write_bytes(gzip.compress((tmp_path / "m.mtx").read_bytes()))
    scipy.sparse.save_npz(tmp_path / "m.npz", sparse)
    np.savez(tmp_path / "dense.npz", COUNTS)
    np.save(tmp_path / "m.npy", COUNTS)
    np.savetxt(tmp_path / "m.txt", COUNTS, fmt="%5d")
    for source in [COUNTS, sparse, scipy.sparse.lil_matrix(COUNTS), *tmp_path.iterdir()]:
        table = read_table(source, input="matrix")
        np.testing.assert_array_equal(dense(table), COUNTS)
        assert (table.column_keys, len(table.values)) == (["0", "1", "2"], 5)


@pytest.mark.parametrize(
    "text",
    [
        NAMED.to_csv(),
        NAMED.to_csv(sep="\t", index_label="gene"),
        NAMED.to_csv(sep=" ", index_label=False),
        NAMED.to_csv(sep=";").replace("\n", ";\n"),
        NAMED.to_csv().replace("0", ""),
        "Counts\n\n" + NAMED.to_csv() + ",,,\n",
    ],
)
def test_names_on_the_edges(read, text):
    table = read(text)
    assert (table.row_keys, table.column_keys) == (list("abcd"), list("xyz"))
    np.testing.assert_array_equal(dense(table), COUNTS)


@pytest.mark.parametrize("corner", ["", "user"])
def test_a_pivot_table_with_numbers_for_names(read, corner):
    table = read(f"{corner},10,20\n7,1,2\n8,3,4\n")
    assert (table.row_keys, table.column_keys) == (["7", "8"], ["10", "20"])


def test_a_title_does_not_shift_the_rows(read):
    assert dense(read("Times,\n,\n1,2\n3,4\n")).tolist() == [[1, 2], [3, 4]]


def test_repeated_names_are_numbered(read):
    assert read(",x\na,1\na,2\na-1,3\n").row_keys == ["a", "a-2", "a-1"]


def test_names_on_one_edge(read):
    assert read("x,y\n1,2\n3,4\n").row_keys == ["0", "1"]
    assert read("a,1,2\nb,3,4\n").row_keys == ["a", "b"]


def test_a_doubtful_first_column_needs_an_option(read):
    text = "year,x\n" + "".join(f"{2000 + n},1\n" for n in range(6))
    with pytest.raises(InputError, match="--row-names"):
        read(text)
    assert read(text, row_names=True).row_keys[0] == "2000"


def test_real_values_tell_missing_from_zero(read):
    expected = np.array([[np.nan, 0, 1.5], [np.nan] * 3, [-2, np.nan, 3]])
    masked = np.ma.masked_equal(np.nan_to_num(expected, nan=9), 9)
    text = read("\t0\t1.5\n\t\t\n-2\tNA\t3\n", real=True)
    for table in (text, read_table(expected, real=True), read_table(masked, real=True)):
        np.testing.assert_array_equal(dense(table, np.nan), expected)
    stored_zero = scipy.sparse.coo_array(([0.0], ([1], [1])), shape=(2, 2))
    assert read_table(stored_zero, real=True).values.tolist() == [0]


def test_a_frame_as_a_matrix():
    table = read_table(NAMED.replace(0, np.nan), input="matrix")
    assert (table.row_keys, table.column_keys) == (list("abcd"), list("xyz"))
    np.testing.assert_array_equal(dense(table), COUNTS)


def test_label_files(tmp_path):
    (tmp_path / "genes.tsv").write_text("".join(f"same\t{name}\n" for name in "abcd"))
    (tmp_path / "cells.txt").write_text("007\nx, y\nNA\n")
    genes, cells = str(tmp_path / "genes.tsv"), str(tmp_path / "cells.txt")
    table = read_table(COUNTS, options=TableOptions(row_labels=genes, column_labels=cells))
    assert (table.row_keys, table.column_keys) == (list("abcd"), ["007", "x, y", "NA"])
    with pytest.raises(InputError, match="3 labels, and the matrix has 4 rows"):
        read_table(COUNTS, options=TableOptions(row_labels=cells))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5,-6\n", "line 2, field 3: the count -6 is negative"),
        ("1,2,3\n4,x,6\n", "line 2, field 2: 'x' is not a number"),
        ("1,2,3\n4,5,6\n7,8\n", "line 3: 2 field"),
        (",x,y\na,1,2\nb,3,4\nTotal,4,6\n", "last row is a total"),
        ("0,0\n0,0\n", "no counts"),
    ],
)
def test_faults_in_text(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones(3), "two dimensions"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([[1, np.inf]]), "row 1, column 2: the value is infinite"),
        (scipy.sparse.coo_array((2, 10**10)), "at most"),
        ([COUNTS, COUNTS], "one matrix"),
    ],
)
def test_faults_in_arrays(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("m.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n"),
        ("m.mtx", b""),
        ("m.npz", b"PK\x03\x04 cut off"),
        ("m.npy", b"text"),
    ],
)
def test_broken_files(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)
