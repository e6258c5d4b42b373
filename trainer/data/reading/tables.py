"""Reads any table: pairs or a matrix, from files or from memory."""

import logging
import os
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse

from trainer.data.reading.files import kind_of_input, kinds_in
from trainer.data.reading.matrices import read_matrix
from trainer.data.reading.options import TableOptions
from trainer.data.reading.pairs import PairBatch, pair_batches
from trainer.data.reading.records import is_frame
from trainer.data.reading.table import Table
from trainer.errors import InputError

_DEFAULTS = TableOptions()


class Pairs(NamedTuple):
    """Every line of a table of pairs. `values` is `[lines]` float64, NaN where one is missing."""

    rows: list[str]
    columns: list[str]
    values: np.ndarray | None


def read_table(
    source: Any,
    *,
    input: str | None = None,
    real: bool = False,
    encoding: str = "utf-8",
    options: TableOptions = _DEFAULTS,
) -> Table:
    """Read the filled cells of a table. A pair that stands twice is returned twice.

    Args:
        source: a path or URL, a list of them, a pandas frame, an Arrow table, a SciPy sparse
            matrix or a NumPy array.
        input: `"pairs"` or `"matrix"`; by default, what the suffix or the type suggests.
        real: whether values are real numbers, where 0 is a value and an empty cell is missing,
            or counts, where 0 is absent.
    """
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if not parts:
        raise InputError("No table was given.")
    kinds = {_kind(part, input) for part in parts}
    if len(parts) > 1 and (kinds != {"pairs"} or any(map(is_frame, parts))):
        raise InputError("Only files of pairs can be joined. Give one matrix or frame at a time.")
    if kinds == {"matrix"}:
        if options.columns:
            raise InputError("--columns picks the columns of pairs. Leave it out for a matrix.")
        table = read_matrix(parts[0], real, encoding, options)
    else:
        if options.row_labels or options.column_labels:
            raise InputError("Label files are for matrices. Pairs hold their own identifiers.")
        source = parts[0] if len(parts) == 1 else parts
        table = _collect(pair_batches(source, real, encoding, options), real)
    if not len(table.values):
        name = parts[0] if isinstance(parts[0], str | os.PathLike) else "The table"
        raise InputError(f"{name} has no {'values' if real else 'counts above 0'}.")
    for keys in (table.row_keys, table.column_keys):
        _warn_of_lookalikes(keys)
    return table


def read_pairs(
    source: Any, *, real: bool = True, encoding: str = "utf-8", options: TableOptions = _DEFAULTS
) -> Pairs:
    """Read every line of a table of pairs, in order. With `real=False`, values must be counts."""
    batches = list(pair_batches(source, real, encoding, options))
    values = [
        np.full(len(batch.rows), np.nan) if batch.values is None else batch.values
        for batch in batches
    ]
    return Pairs(
        [key for batch in batches for key in batch.rows.to_pylist()],
        [key for batch in batches for key in batch.columns.to_pylist()],
        np.concatenate(values) if any(batch.values is not None for batch in batches) else None,
    )


def _kind(source: Any, input: str | None) -> str:
    if input not in (None, "pairs", "matrix"):
        raise InputError(f"--input must be pairs or matrix for a table, not {input!r}.")
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        if input == "pairs":
            raise InputError("An array is read as a matrix. Put pairs in a pandas frame.")
        return "matrix"
    if is_frame(source):
        return input or "pairs"
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A table is a path, a frame, a sparse matrix or an array, not {type(source).__name__}."
        )
    inside = kinds_in(source)
    by_suffix = "pairs" if inside == {"pairs"} else kind_of_input(source)
    if input is None and by_suffix == "text":
        raise InputError(f"Say what {source} holds, with --input pairs or --input matrix.")
    if input == "pairs" and by_suffix == "matrix":
        raise InputError(f"{source} is a matrix. Leave out --input pairs.")
    return input or by_suffix


def _collect(batches: Iterable[PairBatch], real: bool) -> Table:
    sides = [[pa.array([], pa.string()).dictionary_encode()] for _ in range(2)]
    parts = [np.empty(0)]
    for *keys, values in batches:
        if values is None and real:
            raise InputError("Real values need a third column. Give --columns ROW,COLUMN,VALUE.")
        values = np.ones(len(keys[0])) if values is None else values
        kept = ~np.isnan(values) if real else values > 0
        for side, own in zip(sides, keys, strict=True):
            side.append(own.filter(kept).dictionary_encode())
        parts.append(values[kept])
    rows, columns = (pa.chunked_array(side).combine_chunks() for side in sides)
    names = rows.dictionary.to_pylist(), columns.dictionary.to_pylist()
    return Table(*names, rows.indices.to_numpy(), columns.indices.to_numpy(), np.concatenate(parts))


def _warn_of_lookalikes(keys: list[str]) -> None:
    if all(map(str.isascii, keys)):
        return
    seen: dict[str, str] = {}
    for key in keys:
        looks = unicodedata.normalize("NFC", key).replace("\xa0", " ")
        if (other := seen.setdefault(looks, key)) != key:
            logging.getLogger(__name__).warning(
                "%a and %a look alike, but are different identifiers. "
                "Spell them the same in the table if they should be one.",
                other,
                key,
            )
            return
