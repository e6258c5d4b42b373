"""Other tools' vectors. Where a score cannot show a word or a length, the reader is called."""

import os

import numpy as np
import pytest

from tests.trainer import samples
from trainer import InputError
from trainer.evaluation import evaluate
from trainer.evaluation.words.vector_files import is_vector_file, read_vectors

KEYS = ["the", "café", "no\xa0break", "3", *(f"w{number}" for number in range(300))]


def write(path, dim=5, **settings):
    vectors = np.random.default_rng(0).normal(size=(len(KEYS), dim)).astype(np.float32)
    samples.keyed_vectors(KEYS, vectors).save_word2vec_format(str(path), **settings)
    return vectors


@pytest.fixture
def benchmark(tmp_path):
    """It rates each of `KEYS` with the next one."""
    lines = [f"{KEYS[index]}\t{KEYS[index + 1]}\t{index % 7}\n" for index in range(len(KEYS) - 1)]
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(lines), "utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("lee_fasttext.vec", {}),
        ("word2vec_pre_kv_c", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_other_tools_files_read_as_in_gensim(name, settings):
    datapath = pytest.importorskip("gensim.test.utils").datapath
    theirs = pytest.importorskip("gensim").models.KeyedVectors.load_word2vec_format(
        datapath(name), **settings
    )
    keys, vectors = read_vectors(datapath(name), "utf-8", None)
    assert is_vector_file(datapath(name))
    assert keys == theirs.index_to_key
    np.testing.assert_array_equal(vectors, theirs.vectors)


@pytest.mark.parametrize("settings", [{}, {"binary": True}, {"write_header": False}])
@pytest.mark.parametrize(("name", "dim"), [("vectors", 2), ("vectors.gz", 5), ("vectors", 1000)])
@pytest.mark.parametrize("limit", [None, 7])
def test_the_format_is_told_from_the_content(tmp_path, benchmark, settings, name, dim, limit):
    vectors = write(tmp_path / name, dim, **settings)
    report = evaluate(tmp_path / name, benchmark, max_vocab=limit, resamples=0)
    assert report["pairs"].covered == len(KEYS[:limit]) - 1
    assert report == evaluate((KEYS[:limit], vectors[:limit]), benchmark, resamples=0)


@pytest.mark.parametrize("header", ["", "2 2\r\n"])
def test_a_file_saved_on_windows_with_a_space_in_a_word(tmp_path, header):
    (tmp_path / "v").write_bytes(f"\ufeff{header}a 1 2 \r\n\r\n. . . 3 -4e0".encode())
    keys, vectors = read_vectors(str(tmp_path / "v"), "utf-8", None)
    assert (keys, vectors.tolist()) == (["a", ". . ."], [[1, 2], [3, -4]])


@pytest.mark.parametrize("settings", [{}, {"binary": True}])
def test_a_cut_off_file_says_so(tmp_path, benchmark, settings):
    write(tmp_path / "v", **settings)
    os.truncate(tmp_path / "v", (tmp_path / "v").read_bytes().index(b"w100 "))
    with pytest.raises(InputError, match="announces 304 vectors and has 104"):
        evaluate(tmp_path / "v", benchmark)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "neither"),
        (b"old new 1.5\n", "neither"),
        (b"a 1 2\nb 1\n", "line 2"),
        (b"2 2\na 1,5 2,5\nb 1 2\n", "line 2"),
        (b"caf\xe9 1 2\n", "--encoding"),
        pytest.param(b"a 1 2\nb" + b" 1" * 2**20, "the limit", id="endless line"),
    ],
)
def test_bad_files_are_explained(tmp_path, benchmark, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path / "v", benchmark)


@pytest.mark.parametrize("settings", [{}, {"binary": True}, {"write_header": False}])
@pytest.mark.parametrize("keys", [[" ", "é", "b"], ["é", " ", "b"]])
def test_a_word_that_is_a_space(tmp_path, settings, keys):
    expected = np.arange(1, 10, dtype=np.float32).reshape(3, 3) / 7
    samples.keyed_vectors(keys, expected).save_word2vec_format(str(tmp_path / "v"), **settings)
    found, vectors = read_vectors(str(tmp_path / "v"), "utf-8", None)
    assert found == keys
    np.testing.assert_array_equal(vectors, expected)


@pytest.mark.parametrize("settings", [{}, {"binary": True}])
def test_a_long_word_that_was_cut_inside_a_character(tmp_path, caplog, settings):
    expected = np.arange(1, 7, dtype=np.float32).reshape(2, 3) / 7
    path = tmp_path / "v"
    samples.keyed_vectors(["語" * 33, "b"], expected).save_word2vec_format(str(path), **settings)
    path.write_bytes(path.read_bytes().replace("語 ".encode(), "語".encode()[:2] + b" "))
    keys, vectors = read_vectors(str(path), "utf-8", None)
    assert keys == ["語" * 32 + "\ufffd", "b"]
    np.testing.assert_array_equal(vectors, expected)
    assert "1 word(s) that end inside a character" in caplog.text
