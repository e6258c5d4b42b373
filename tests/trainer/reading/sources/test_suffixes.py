"""A file's suffix says what it holds, in any case and under any compression."""

import bz2
import gzip
import io
import lzma

import numpy as np
import pytest

import trainer
from tests.trainer.command import main
from tests.trainer.reading.conftest import cells

MARKET = b"%%MatrixMarket matrix coordinate real general\n1 2 1\n1 2 3\n"
PROSE = b"red fox\n"


def npz(array):
    stream = io.BytesIO()
    np.savez(stream, array)
    return stream.getvalue()


@pytest.fixture
def count(tmp_path):
    def count(path):
        assert main(["count", str(path), "--min-count=1", "--out", str(tmp_path / "out")]) == 0
        return trainer.load_counts(tmp_path / "out")

    return count


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Plays.CSV", b"0,1,3\n"),
        ("plays.tsv.gz", gzip.compress(b"0\t1\t3\n")),
        ("matrix.mtx.bz2", bz2.compress(MARKET)),
        ("m.npz", npz([[0, 3]])),
    ],
    ids=["csv", "tsv.gz", "mtx.bz2", "npz"],
)
def test_tables(write, count, name, content):
    assert cells(count(write(name, content))) == {("0", "1"): 3}


@pytest.mark.parametrize(
    ("name", "content"),
    [("wiki.txt.xz", lzma.compress(PROSE)), ("old.csv/corpus", PROSE)],
    ids=["txt.xz", "none"],
)
def test_text(write, count, name, content):
    assert set(cells(count(write(name, content)))) == {("red", "fox"), ("fox", "red")}


def test_standard_input_is_text(count, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PROSE)))
    assert set(cells(count("-"))) == {("red", "fox"), ("fox", "red")}
