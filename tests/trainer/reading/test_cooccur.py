import struct

import pytest

from trainer.errors import InputError
from trainer.reading.cooccur import read_glove_counts

pytestmark = pytest.mark.quick

VOCABULARY = "the 9\nnew\u00a0york 4\nnan 2\n"
RECORDS = b"".join(struct.pack("<iid", *cell) for cell in [(1, 2, 0.5), (3, 1, 2.0), (2, 1, 0.5)])


def read(folder, records, vocabulary):
    (folder / "cooccurrence.bin").write_bytes(records)
    (folder / "vocab.txt").write_bytes(vocabulary.encode())
    words, frequencies, chunks = read_glove_counts(
        folder / "cooccurrence.bin", folder / "vocab.txt", chunk_cells=2
    )
    return words, frequencies.tolist(), [list(zip(*chunk, strict=True)) for chunk in chunks]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_records_come_in_chunks_numbered_from_zero(tmp_path, end):
    assert read(tmp_path, RECORDS, VOCABULARY.replace("\n", end)) == (
        ["the", "new\u00a0york", "nan"],
        [9, 4, 2],
        [[(0, 1, 0.5), (2, 0, 2.0)], [(1, 0, 0.5)]],
    )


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
def test_faults_are_named(tmp_path, records, vocabulary, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, records, vocabulary)
