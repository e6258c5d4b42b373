import re
import struct

import pytest

import trainer
from tests.trainer.command import main

pytestmark = pytest.mark.quick

VOCABULARY = "the 9\nnew\u00a0york 4\nnan 2\n"
RECORDS = b"".join(struct.pack("<iid", *cell) for cell in [(1, 2, 0.5), (3, 1, 2.0), (2, 1, 1.5)])


@pytest.fixture
def count(write, tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.reading.tables.cooccur._CHUNK_CELLS", 2)

    def count(records, vocabulary):
        paths = [str(write("cooccurrence.bin", records)), str(write("vocab.txt", vocabulary))]
        return main(["count", *paths, "--input", "glove", "--out", str(tmp_path / "counts")])

    return count


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_records_of_every_chunk_reach_their_words(count, tmp_path, end):
    assert count(RECORDS, VOCABULARY.replace("\n", end)) == 0
    counts = trainer.load_counts(tmp_path / "counts")
    assert counts.rows.keys == ["the", "new\u00a0york", "nan"]
    assert counts.rows.frequencies.tolist() == [9, 4, 2]
    # A cell is the mean of its two directions.
    assert counts.to_scipy().toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("records", "vocabulary", "message"),
    [
        (RECORDS[:-3], VOCABULARY, "cut off"),
        (b"", VOCABULARY, "is empty"),
        (RECORDS, "the 9\nof 4\n", "record 2: .* among 2 words"),
        (RECORDS, "the 9\nof 0.25\n", "line 2"),
    ],
    ids=["cut", "empty", "mismatched", "vectors"],
)
def test_faults_are_named(count, capsys, records, vocabulary, message):
    assert count(records, vocabulary) == 1
    assert re.search(message, capsys.readouterr().err)
