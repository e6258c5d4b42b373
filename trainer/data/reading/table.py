"""A table in memory, as every table reader returns it."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Table:
    """The filled cells of a table, in the order read. A pair may stand more than once.

    Attributes:
        row_keys: the distinct row identifiers.
        column_keys: the distinct column identifiers.
        rows: `[cells]` int32 positions in `row_keys`.
        columns: `[cells]` int32 positions in `column_keys`.
        values: `[cells]` finite float64; positive if they are counts.
        headings: the table's own name for `row`, `column` and `value`, where it has one.
    """

    row_keys: list[str]
    column_keys: list[str]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    headings: dict[str, str] = dataclasses.field(default_factory=dict)
