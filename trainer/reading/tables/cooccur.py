"""Reads the counts that Stanford GloVe's `vocab_count` and `cooccur` write."""

from collections.abc import Iterator

import numpy as np

from trainer.errors import InputError
from trainer.reading.sources.files import open_bytes
from trainer.reading.sources.lines import TextFile
from trainer.store import PathLike

# GloVe numbers its words from 1.
_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])
_CHUNK_CELLS = 1 << 21

Chunk = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rows and columns, `[cells]` int32 positions among the words, and positive float64 counts."""


def read_glove_counts(
    cooccurrence_path: PathLike, vocab_path: PathLike, *, encoding: str = "utf-8"
) -> tuple[list[str], np.ndarray, Iterator[Chunk]]:
    """Opens GloVe's counts, shuffled or not.

    Args:
        cooccurrence_path: the binary file that `cooccur` wrote.
        vocab_path: the vocabulary that it was made from.
        encoding: the vocabulary's.

    Returns:
        The words, their `[words]` frequencies, and the cells a chunk at a time.
    """
    frequencies = _read_vocabulary(vocab_path, encoding)
    chunks = _read_chunks(cooccurrence_path, len(frequencies))
    return list(frequencies), np.array(list(frequencies.values()), np.int64), chunks


def _read_vocabulary(path: PathLike, encoding: str) -> dict[str, int]:
    frequencies: dict[str, int] = {}
    for line_number, line in enumerate(TextFile(path, encoding).lines(), 1):
        # GloVe splits at ASCII spaces only, so a word may hold any other space.
        word, _, count = line.strip(" \t\r\n").replace("\t", " ").rpartition(" ")
        if not word and not count:
            continue
        if not word or not count.isdecimal() or word in frequencies:
            raise InputError(
                f"{path}, line {line_number}: expected a new word and its count, not "
                f"{line.strip()[:40]!r}. Give the file that GloVe's vocab_count wrote."
            )
        frequencies[word] = int(count)
    if not frequencies:
        raise InputError(f"{path} is empty.")
    return frequencies


def _read_chunks(path: PathLike, word_count: int) -> Iterator[Chunk]:
    records_read = 0
    with open_bytes(path) as stream:
        while data := stream.read(_CHUNK_CELLS * _RECORD.itemsize):
            if len(data) % _RECORD.itemsize:
                raise InputError(f"{path} is cut off, or is not the output of GloVe's cooccur.")
            records = np.frombuffer(data, _RECORD)
            rows = records["row"] - 1
            columns = records["column"] - 1
            values = records["value"]
            wrong = (np.minimum(rows, columns) < 0) | (np.maximum(rows, columns) >= word_count)
            wrong |= ~np.isfinite(values) | (values < 0)
            if wrong.any():
                index = int(wrong.argmax())
                raise InputError(
                    f"{path}, record {records_read + index + 1}: {records[index].item()} is not a "
                    f"count of two among {word_count:,} words. Give the vocabulary that cooccur "
                    "was given."
                )
            kept = values > 0
            yield rows[kept], columns[kept], values[kept]
            records_read += len(records)
    if not records_read:
        raise InputError(f"{path} is empty.")
