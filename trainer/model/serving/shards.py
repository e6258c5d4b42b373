"""Lets TensorFlow and NumPy read a table from one file.

A shard of a checkpoint is its tensors' bytes, end to end. So a shard that holds a variable with
NumPy's header, and then a table, is also that table's `.npy` file.
"""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


class NpyShards(tf.train.experimental.ShardingCallback):
    """Gives each of some tables a shard of its own. All other variables share one.

    Args:
        module: what is to be saved. Its `tables` are variables by name, and it gains `npy_headers`.
        stored: those of the variables that NumPy is to read, by any names.
    """

    def __init__(self, module: tf.Module, stored: Mapping[str, tf.Variable]) -> None:
        self._stored = stored
        stored_ids = set(map(id, stored.values()))
        tables = {name: table for name, table in module.tables.items() if id(table) in stored_ids}
        headers = {id(table): _header(table) for table in tables.values()}
        module.npy_headers = {name: headers[id(table)] for name, table in tables.items()}
        # A checkpoint names a variable by one of the paths to it, and doubles the dots in those.
        self._table_ids = {
            f"{attribute}/{name.replace('.', '..')}": id(table)
            for attribute in ("npy_headers", "tables")
            for name, table in tables.items()
        }
        # The id of the table in each shard so far, or `None` for a shard of other variables.
        self._contents: list[int | None] = []

    @property
    def description(self) -> str:
        """What TensorFlow's metrics call this policy."""
        return "A shard for each table, in NumPy's format."

    def __call__(self, shardable_tensors: Sequence[Any]) -> list[dict[str, Any]]:
        """Divides tensors into shards, which TensorFlow numbers and fills in the order given."""
        shards: dict[int | None, dict[str, Any]] = {}
        # `npy_headers` sorts before `tables`.
        for tensor in sorted(shardable_tensors, key=lambda tensor: tensor.checkpoint_key):
            path, _, _ = tensor.checkpoint_key.partition("/.ATTRIBUTES/")
            shard = shards.setdefault(self._table_ids.get(path), {})
            shard[tensor.checkpoint_key] = {tensor.slice_spec: tensor.tensor}
        self._contents += shards
        return list(shards.values())

    def files(self, folder: Path) -> dict[str, Path]:
        """The file of each stored table, by its name, once the SavedModel is in `folder`."""
        shards = sorted(folder.glob("variables/variables.data-*"))
        by_table = dict(zip(self._contents, shards, strict=True))
        return {name: by_table[id(table)] for name, table in self._stored.items()}


def _header(table: tf.Variable) -> tf.Variable:
    """The bytes that stand before the numbers in a table's `.npy` file."""
    stream = io.BytesIO()
    descr = np.lib.format.dtype_to_descr(np.dtype(table.dtype.as_numpy_dtype))
    header = {"descr": descr, "fortran_order": False, "shape": tuple(table.shape)}
    np.lib.format.write_array_header_1_0(stream, header)
    with tf.device("CPU"):
        return tf.Variable(np.frombuffer(stream.getvalue(), np.uint8), False, name="npy_header")
