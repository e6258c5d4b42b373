"""A model's vectors in other tools' files."""

import os
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from trainer.errors import InputError
from trainer.exports.quantization import quantize
from trainer.exports.selection import Selection
from trainer.store.destination import writing
from trainer.store.failures import explaining
from trainer.store.paths import as_path
from trainer.store.suffixes import check_file_name, check_folder_name, split_suffixes
from trainer.store.systems import locate_file, type_of

# Keys that would break a line whose fields stand between spaces, and one of the projector's.
_UNFIT_BETWEEN_SPACES = r"\s|\A\Z"
_UNFIT_FOR_PROJECTOR = r"[\t\r\n]|\A\s*\Z"

_PROJECTOR_CONFIG = b"""\
# Written by tfp-lambert.
embeddings {
  tensor_name: "vectors"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def check_format(format: str, dtype: str) -> None:
    """Refuses a format that is unknown, or cannot hold numbers of this type."""
    if format not in ALL_FORMATS:
        raise InputError(f"--format must be one of {', '.join(ALL_FORMATS)}, not {format!r}.")
    if dtype not in DTYPES:
        raise InputError(f"--dtype must be {' or '.join(DTYPES)}, not {dtype!r}.")
    if dtype == "int8" and format not in ("model2vec", "parquet"):
        reason = (
            "its sums would overflow" if format == "spacy" else "it has no place for the scales"
        )
        raise InputError(
            f"--format {format} cannot hold int8, as {reason}. "
            "Use --format model2vec or parquet, or shorten it with --max-vocab."
        )


def check_name(path: str, format: str) -> None:
    """Refuses a name that promises something else than this one of the `FORMATS`."""
    suffix, _ = split_suffixes(path)
    if format == "projector":
        if not os.path.exists(as_path(path)):
            check_folder_name(path)
    elif suffix == ".txt" and format in ("parquet", "word2vec-binary"):
        raise InputError(f"Cannot write {path}: {format} is not text. Choose another suffix.")
    elif format == "parquet":
        check_file_name(path, (".parquet", ".pq"), "End the name in .parquet.")
    else:
        usual = ".bin" if format == "word2vec-binary" else ".txt"
        check_file_name(path, (), f"End the name in {usual}, or choose another --format.")


def _write_word2vec(selection: Selection, path: str) -> None:
    selection.refuse(_UNFIT_BETWEEN_SPACES, "word2vec")
    with writing(path) as stream:
        stream.write(_word2vec_header(selection))
        _write_lines(selection, stream, _as_text)


def _write_word2vec_binary(selection: Selection, path: str) -> None:
    selection.refuse(_UNFIT_BETWEEN_SPACES, "word2vec")
    with writing(path) as stream:
        stream.write(_word2vec_header(selection))
        _write_lines(selection, stream, lambda vectors: vectors.astype("<f4"))


def _write_glove(selection: Selection, path: str) -> None:
    selection.refuse(_UNFIT_BETWEEN_SPACES, "GloVe")
    with writing(path) as stream:
        _write_lines(selection, stream, _as_text)


def _word2vec_header(selection: Selection) -> bytes:
    return f"{len(selection.keys)} {selection.dim}\n".encode()


def _write_lines(
    selection: Selection, stream: BinaryIO, encode: Callable[[np.ndarray], Iterable[bytes]]
) -> None:
    """Writes each key, a space, and its vector. `encode` gives the bytes of each of `[n, dim]`."""
    for rows in selection.batches():
        lines = zip(selection.keys[rows], encode(selection.vectors(rows)), strict=True)
        stream.write(b"".join(b"%b %b\n" % (key.encode(), vector) for key, vector in lines))


def _as_text(vectors: np.ndarray) -> Iterable[bytes]:
    return map(str.encode, _joined(vectors, " "))


def _joined(vectors: np.ndarray, separator: str) -> list[str]:
    """Each vector as text. Arrow gives the shortest digits that read back exactly, and fast."""
    digits = _as_lists(vectors).cast(pa.list_(pa.string()))
    return pc.binary_join(digits, separator).to_pylist()


def _as_lists(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def _write_projector(selection: Selection, path: str) -> None:
    """Writes three files in a folder that may also hold TensorBoard's logs."""
    selection.refuse(_UNFIT_FOR_PROJECTOR, "The projector")
    with explaining("write", path):
        _check_projector_folder(path)
    with writing(f"{path}/projector_config.pbtxt") as stream:
        stream.write(_PROJECTOR_CONFIG)
    with writing(f"{path}/vectors.tsv") as vectors, writing(f"{path}/metadata.tsv") as labels:
        labels.write(f"{selection.noun}\tfrequency\n".encode())
        for rows in selection.batches():
            lines = _joined(selection.vectors(rows), "\t")
            vectors.write("\n".join([*lines, ""]).encode())
            counts = zip(selection.keys[rows], selection.frequencies[rows], strict=True)
            labels.write("".join(f"{key}\t{count:.15g}\n" for key, count in counts).encode())


def _check_projector_folder(path: str) -> None:
    """Refuses to replace files that an earlier export did not write."""
    system, folder = locate_file(path)
    if type_of(system, folder) == "file":
        raise InputError(f"{path} is a file. The projector needs a folder.")
    config = f"{folder}/projector_config.pbtxt"
    if type_of(system, config) and system.cat_file(config) == _PROJECTOR_CONFIG:
        return
    for name in ("projector_config.pbtxt", "vectors.tsv", "metadata.tsv"):
        if type_of(system, f"{folder}/{name}"):
            raise InputError(f"{path} has another program's {name}. Name another folder.")


def _write_parquet(selection: Selection, path: str) -> None:
    fields = {"vector": pa.list_(pa.float32(), selection.dim)}
    _write_table(selection, path, fields, lambda vectors: [_as_lists(vectors)])


def write_int8_parquet(selection: Selection, path: str) -> None:
    """A key's vector is its `vector` of bytes times its `scale`."""
    fields = {"vector": pa.list_(pa.int8(), selection.dim), "scale": pa.float32()}

    def encode(vectors: np.ndarray) -> list[Any]:
        codes, scales = quantize(vectors)
        return [_as_lists(codes), scales]

    _write_table(selection, path, fields, encode)


def _write_table(
    selection: Selection,
    path: str,
    fields: dict[str, pa.DataType],
    encode: Callable[[np.ndarray], list[Any]],
) -> None:
    """Writes Parquet: keys, frequencies, and the `fields` that `encode` makes of `[n, dim]`."""
    schema = pa.schema({"key": pa.string(), "frequency": pa.float64()} | fields)
    # Parquet widens a byte to four, unless a dictionary holds the values.
    with_dictionary = ["vector.list.element"] if fields["vector"].value_type == pa.int8() else []
    with (
        writing(path) as stream,
        pyarrow.parquet.ParquetWriter(stream, schema, use_dictionary=with_dictionary) as writer,
    ):
        for rows in selection.batches():
            encoded = encode(selection.vectors(rows))
            columns = [selection.keys[rows], selection.frequencies[rows], *encoded]
            writer.write_table(pa.table(columns, schema=schema))


FORMATS: dict[str, Callable[[Selection, str], None]] = {
    "word2vec": _write_word2vec,
    "word2vec-binary": _write_word2vec_binary,
    "glove": _write_glove,
    "projector": _write_projector,
    "parquet": _write_parquet,
}
"""What writes any model's selection to a path in float32, by the name that `--format` takes."""

LIBRARIES = ("spacy", "model2vec")
"""The formats that `trainer.exports.libraries` writes."""

ALL_FORMATS = (*FORMATS, *LIBRARIES)
DTYPES = ("float32", "int8")
