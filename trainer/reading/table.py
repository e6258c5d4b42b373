"""A table in memory, as every table reader returns it."""

import dataclasses

import numpy as np

DAY = 86400.0
"""In seconds, the unit of a log's times."""


@dataclasses.dataclass(frozen=True)
class Table:
    """The filled cells of a table, in the order read. A pair may stand more than once.

    Attributes:
        row_keys: the distinct row identifiers.
        column_keys: the distinct column identifiers.
        rows: `[cells]` int32 positions in `row_keys`.
        columns: `[cells]` int32 positions in `column_keys`.
        values: `[cells]` finite float64; positive if they are counts.
        headings: the table's own name for `row`, `column`, `value`, `time` and `name`, if any.
        times: `[cells]` seconds since 1970, if the table is a log.
        date_order: the one in which its dates are written, if that matters.
        names: what to show for the columns, by key.
    """

    row_keys: list[str]
    column_keys: list[str]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    headings: dict[str, str] = dataclasses.field(default_factory=dict)
    times: np.ndarray | None = None
    date_order: str | None = None
    names: dict[str, str] = dataclasses.field(default_factory=dict)

    def only(self, kept: np.ndarray) -> "Table":
        """Returns the cells that a mask or an index picks, under the same keys."""
        return dataclasses.replace(
            self,
            rows=self.rows[kept],
            columns=self.columns[kept],
            values=self.values[kept],
            times=None if self.times is None else self.times[kept],
        )

    def trimmed(self) -> "Table":
        """Returns the table without the keys that have no cell."""
        used_rows, rows = np.unique_inverse(self.rows)
        used_columns, columns = np.unique_inverse(self.columns)
        return dataclasses.replace(
            self,
            row_keys=[self.row_keys[row] for row in used_rows.tolist()],
            column_keys=[self.column_keys[column] for column in used_columns.tolist()],
            rows=rows.astype(np.int32),
            columns=columns.astype(np.int32),
        )
