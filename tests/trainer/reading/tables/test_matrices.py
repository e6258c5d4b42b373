import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import trainer
from tests.trainer.reading.conftest import cells
from trainer import InputError

pytestmark = pytest.mark.quick

COUNTS = np.array([[1, 0, 2], [0, 0, 0], [3, 4, 0], [0, 5, 0]])
NAMED = pd.DataFrame(COUNTS, index=list("abcd"), columns=list("xyz"))


def keys(counts):
    return sorted(counts.rows.keys), sorted(counts.columns.keys)


def dense(counts, empty=0.0):
    """The matrix with its keys in alphabetical order, as the samples here have them."""
    rows, columns = keys(counts)
    stored = cells(counts)
    return np.array([[stored.get((row, column), empty) for column in columns] for row in rows])


@pytest.fixture
def read(write):
    def read(text, **options):
        return trainer.count_table(write("m.txt", text), input="matrix", **options)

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
        counts = trainer.count_table(source, input="matrix")
        np.testing.assert_array_equal(dense(counts), COUNTS)
        assert (keys(counts)[1], counts.filled) == (["0", "1", "2"], 5)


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
    counts = read(text)
    assert keys(counts) == (list("abcd"), list("xyz"))
    np.testing.assert_array_equal(dense(counts), COUNTS)


@pytest.mark.parametrize("corner", ["", "user"])
def test_a_pivot_table_with_numbers_for_names(read, corner):
    counts = read(f"{corner},10,20\n7,1,2\n8,3,4\n")
    assert keys(counts) == (["7", "8"], ["10", "20"])


def test_a_title_does_not_shift_the_rows(read):
    assert dense(read("Times,\n,\n1,2\n3,4\n")).tolist() == [[1, 2], [3, 4]]


def test_repeated_names_are_numbered(read):
    assert cells(read(",x\na,1\na,2\na-1,3\n")) == {("a", "x"): 1, ("a-2", "x"): 2, ("a-1", "x"): 3}


def test_names_on_one_edge(read):
    assert keys(read("x,y\n1,2\n3,4\n")) == (["0", "1"], ["x", "y"])
    assert keys(read("a,1,2\nb,3,4\n")) == (["a", "b"], ["0", "1"])


def test_a_doubtful_first_column_needs_an_option(read):
    text = "year,x\n" + "".join(f"{2000 + n},1\n" for n in range(6))
    with pytest.raises(InputError, match="--row-names"):
        read(text)
    assert cells(read(text, row_names=True)) == {(str(2000 + n), "x"): 1 for n in range(6)}


def test_real_values_tell_missing_from_zero(read):
    expected = np.array([[np.nan, 0, 1.5], [np.nan] * 3, [-2, np.nan, 3]])
    masked = np.ma.masked_equal(np.nan_to_num(expected, nan=9), 9)
    text = read("\t0\t1.5\n\t\t\n-2\tNA\t3\n", real=True)
    for counts in (
        text,
        trainer.count_table(expected, real=True),
        trainer.count_table(masked, real=True),
    ):
        np.testing.assert_array_equal(dense(counts, np.nan), expected)
    stored_zero = scipy.sparse.coo_array(([0.0], ([1], [1])), shape=(2, 2))
    assert cells(trainer.count_table(stored_zero, real=True)) == {("1", "1"): 0}


def test_a_frame_as_a_matrix():
    counts = trainer.count_table(NAMED.replace(0, np.nan), input="matrix")
    assert keys(counts) == (list("abcd"), list("xyz"))
    np.testing.assert_array_equal(dense(counts), COUNTS)


def test_label_files(tmp_path):
    (tmp_path / "genes.tsv").write_text("".join(f"same\t{name}\n" for name in "abcd"))
    (tmp_path / "cells.txt").write_text("007\nNA\nx, y\n")
    genes, barcodes = str(tmp_path / "genes.tsv"), str(tmp_path / "cells.txt")
    counts = trainer.count_table(COUNTS, row_labels=genes, column_labels=barcodes)
    assert keys(counts) == (list("abcd"), ["007", "NA", "x, y"])
    np.testing.assert_array_equal(dense(counts), COUNTS)
    with pytest.raises(InputError, match="3 labels, and the matrix has 4 rows"):
        trainer.count_table(COUNTS, row_labels=barcodes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5,-6\n", "line 2, field 3: a negative count"),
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
        (np.array([[1, np.inf]]), "row 1, column 2: an infinite value"),
        (scipy.sparse.coo_array((2, 10**10)), "at most"),
        ([COUNTS, COUNTS], "one matrix"),
    ],
)
def test_faults_in_arrays(source, message):
    with pytest.raises(InputError, match=message):
        trainer.count_table(source)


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
        trainer.count_table(tmp_path / name)
