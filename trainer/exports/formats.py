"""A model's vectors in other tools' files."""

import functools
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from trainer.errors import InputError
from trainer.exports.selection import Selection
from trainer.store.destination import writing
from trainer.store.failures import explaining
from trainer.store.systems import locate_file, type_of

_PROJECTOR_CONFIG = """\
# Written by tfp-lambert.
embeddings {
  tensor_name: "vectors"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def _lists(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def _joined(vectors: np.ndarray, separator: str) -> list[str]:
    """Each vector as text. Arrow gives the shortest digits that read back exactly, and fast."""
    return pc.binary_join(_lists(vectors).cast(pa.list_(pa.string())), separator).to_pylist()


def _word2vec(selection: Selection, path: str, header: bool = True, binary: bool = False) -> None:
    """Without its header, this is GloVe's format."""
    selection.refuse(r"\s|\A\Z", "word2vec" if header else "GloVe")
    with writing(path) as stream:
        stream.write(f"{len(selection.keys)} {selection.dim}\n".encode() if header else b"")
        for rows in selection.batches():
            vectors = selection.vectors(rows)
            numbers = vectors.astype("<f4") if binary else map(str.encode, _joined(vectors, " "))
            lines = zip(selection.keys[rows], numbers, strict=True)
            stream.write(b"".join(b"%b %b\n" % (key.encode(), row) for key, row in lines))


def _projector(selection: Selection, path: str) -> None:
    """Three files in a folder that may also hold TensorBoard's logs."""
    selection.refuse(r"[\t\r\n]|\A\s*\Z", "The projector")
    with explaining("write", path):
        system, inner = locate_file(path)
        if type_of(system, inner) == "file":
            raise InputError(f"{path} is a file. The projector needs a folder.")
        config = f"{inner}/projector_config.pbtxt"
        if not (type_of(system, config) and system.cat_file(config) == _PROJECTOR_CONFIG.encode()):
            for name in ("projector_config.pbtxt", "vectors.tsv", "metadata.tsv"):
                if type_of(system, f"{inner}/{name}"):
                    raise InputError(f"{path} has another program's {name}. Name another folder.")
    with writing(f"{path}/projector_config.pbtxt") as stream:
        stream.write(_PROJECTOR_CONFIG.encode())
    with writing(f"{path}/vectors.tsv") as vectors, writing(f"{path}/metadata.tsv") as labels:
        labels.write(f"{selection.noun}\tfrequency\n".encode())
        for rows in selection.batches():
            vectors.write("\n".join([*_joined(selection.vectors(rows), "\t"), ""]).encode())
            lines = zip(selection.keys[rows], selection.frequencies[rows], strict=True)
            labels.write("".join(f"{key}\t{count:.15g}\n" for key, count in lines).encode())


def _parquet(selection: Selection, path: str) -> None:
    vector = pa.list_(pa.float32(), selection.dim)
    schema = pa.schema({"key": pa.string(), "frequency": pa.float64(), "vector": vector})
    with (
        writing(path) as stream,
        pyarrow.parquet.ParquetWriter(stream, schema, use_dictionary=False) as writer,
    ):
        for rows in selection.batches():
            vectors = _lists(selection.vectors(rows))
            columns = [selection.keys[rows], selection.frequencies[rows], vectors]
            writer.write_table(pa.table(columns, schema=schema))


FORMATS: dict[str, Callable[[Selection, str], None]] = {
    "word2vec": _word2vec,
    "word2vec-binary": functools.partial(_word2vec, binary=True),
    "glove": functools.partial(_word2vec, header=False),
    "projector": _projector,
    "parquet": _parquet,
}
