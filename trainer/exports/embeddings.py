"""Writes the vectors of a file's texts."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from trainer.errors import InputError
from trainer.exports.selection import Source
from trainer.model.format import open_model
from trainer.reading.text.texts import Texts, read_texts
from trainer.store import PathLike, scratch
from trainer.store.destination import check_outside_stored, writing
from trainer.store.paths import canonical
from trainer.text.embedding import embed_texts, words_of

Batches = Iterator[tuple[Texts, np.ndarray]]
"""Some texts at a time, with their `[texts, dim]` vectors."""

logger = logging.getLogger(__name__)


def embed_file(model: Source, texts: Any, out: PathLike, **options: Any) -> None:
    """Does what `lambert embed` does: writes a vector for each text, in bounded memory.

    Args:
        model: a loaded model, or its path.
        texts: a file's path, a list of texts or, with `text_column`, a frame.
        out: a `.npy` or `.parquet` file, local or a URL.
        **options: the command's reading options.
    """
    path = os.fspath(out)
    _, suffix = os.path.splitext(path)
    write = _WRITERS.get(suffix.lower())
    if not write:
        raise InputError(f"--out must end in .npy or .parquet, and is {path}.")
    check_outside_stored(path)
    if isinstance(texts, str | os.PathLike) and canonical(texts) == canonical(path):
        raise InputError(f"--out would replace the texts in {out}. Name another file.")
    model = open_model(model)
    words = words_of(model)
    total = empty = 0

    def batches() -> Batches:
        nonlocal total, empty
        for batch in read_texts(texts, options):
            vectors = embed_texts(words, batch.texts, total)
            total += len(vectors)
            empty += int((~vectors.any(axis=1)).sum())
            yield batch, vectors
        if not total:
            raise InputError("The input is empty: it holds no texts.")

    with writing(path) as stream:
        write(batches(), model.dim, stream)
    if empty:
        message = "%s of %s texts have no word with a vector, and got zeros."
        logger.warning(message, f"{empty:,}", f"{total:,}")
    logger.info("Saved %s x %s numbers in %s", f"{total:,}", model.dim, path)


def _write_npy(batches: Batches, dim: int, stream: BinaryIO) -> None:
    """The header holds the number of rows, which is known last."""
    if stream.seekable():
        _write_npy_header(0, dim, stream)  # NumPy pads it, so that any number fits in its place
        count = _write_rows(batches, stream)
        stream.seek(0)
        _write_npy_header(count, dim, stream)
        return
    with tempfile.TemporaryFile(dir=scratch.location()) as rows:
        with scratch.explaining_full_disk():
            count = _write_rows(batches, rows)
            rows.seek(0)
        _write_npy_header(count, dim, stream)
        shutil.copyfileobj(rows, stream)


def _write_npy_header(count: int, dim: int, stream: BinaryIO) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, dim)}
    np.lib.format.write_array_header_1_0(stream, header)


def _write_rows(batches: Batches, stream: BinaryIO) -> int:
    """Returns their number."""
    count = 0
    for _, vectors in batches:
        stream.write(vectors.data)
        count += len(vectors)
    return count


def _write_parquet(batches: Batches, dim: int, stream: BinaryIO) -> None:
    schema = pa.schema({"line": pa.int64(), "vector": pa.list_(pa.float32(), dim)})
    with pyarrow.parquet.ParquetWriter(stream, schema, use_dictionary=False) as writer:
        for texts, vectors in batches:
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), dim)
            writer.write_table(pa.table([np.array(texts.lines), lists], schema=schema))


_WRITERS = {".npy": _write_npy, ".parquet": _write_parquet}
