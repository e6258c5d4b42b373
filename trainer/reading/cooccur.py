"""Reads the counts that Stanford GloVe's `vocab_count` and `cooccur` write."""

from collections.abc import Iterator

import numpy as np

from trainer.errors import InputError
from trainer.reading.files import open_bytes
from trainer.reading.lines import TextFile
from trainer.store import PathLike

_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])

Chunk = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rows and columns, `[cells]` int32 positions among the words, and positive float64 counts."""


def read_glove_counts(
    cooccurrence_path: PathLike,
    vocab_path: PathLike,
    *,
    encoding: str = "utf-8",
    chunk_cells: int = 1 << 21,
) -> tuple[list[str], np.ndarray, Iterator[Chunk]]:
    """The words and their frequencies; and the cells, shuffled or not, a chunk at a time."""
    frequencies: dict[str, int] = {}
    for number, line in enumerate(TextFile(vocab_path, encoding).lines(), 1):
        # GloVe splits at ASCII spaces only, so a word may hold any other space.
        word, _, count = line.strip(" \t\r\n").replace("\t", " ").rpartition(" ")
        if not word and not count:
            continue
        if not word or not count.isdecimal() or word in frequencies:
            raise InputError(
                f"{vocab_path}, line {number}: expected a new word and its count, not "
                f"{line.strip()[:40]!r}. Give the file that GloVe's vocab_count wrote."
            )
        frequencies[word] = int(count)
    if not frequencies:
        raise InputError(f"{vocab_path} is empty.")
    chunks = _read_chunks(cooccurrence_path, len(frequencies), chunk_cells)
    return list(frequencies), np.array(list(frequencies.values()), np.int64), chunks


def _read_chunks(path: PathLike, words: int, chunk_cells: int) -> Iterator[Chunk]:
    done = 0
    with open_bytes(path) as stream:
        while data := stream.read(chunk_cells * _RECORD.itemsize):
            if len(data) % _RECORD.itemsize:
                raise InputError(f"{path} is cut off, or is not the output of GloVe's cooccur.")
            records = np.frombuffer(data, _RECORD)
            rows, columns, values = records["row"] - 1, records["column"] - 1, records["value"]
            wrong = (np.minimum(rows, columns) < 0) | (np.maximum(rows, columns) >= words)
            wrong |= ~np.isfinite(values) | (values < 0)
            if wrong.any():
                index = int(wrong.argmax())
                raise InputError(
                    f"{path}, record {done + index + 1}: {records[index].item()} is not a count of "
                    f"two among {words:,} words. Give the vocabulary that cooccur was given."
                )
            kept = values > 0
            yield rows[kept], columns[kept], values[kept]
            done += len(records)
    if not done:
        raise InputError(f"{path} is empty.")
