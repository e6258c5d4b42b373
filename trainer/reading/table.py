"""A table in memory, with its keys numbered."""

import dataclasses
import itertools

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
        values: `[cells]` finite float64. A count is above 0.
        times: `[cells]` seconds since 1970, if the table is a log.
        names: what to show for the columns, by key.
        sessions: `[cells]` int64 hashes of their sessions, or 0 for none, if the log has any.
    """

    row_keys: list[str]
    column_keys: list[str]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    times: np.ndarray | None = None
    names: dict[str, str] = dataclasses.field(default_factory=dict)
    sessions: np.ndarray | None = None

    def only(self, kept: np.ndarray | slice) -> "Table":
        """Returns the cells that a mask, an index or a slice picks, under the same keys."""
        return dataclasses.replace(
            self,
            rows=self.rows[kept],
            columns=self.columns[kept],
            values=self.values[kept],
            times=None if self.times is None else self.times[kept],
            sessions=None if self.sessions is None else self.sessions[kept],
        )

    def trimmed(self) -> "Table":
        """Returns the table without the keys that have no cell."""
        row_keys, rows = _used(self.row_keys, self.rows)
        column_keys, columns = _used(self.column_keys, self.columns)
        return dataclasses.replace(
            self, row_keys=row_keys, column_keys=column_keys, rows=rows, columns=columns
        )


def _used(keys: list[str], ids: np.ndarray) -> tuple[list[str], np.ndarray]:
    is_used = np.bincount(ids, minlength=len(keys)) > 0
    new_ids = np.cumsum(is_used, dtype=np.int32) - 1
    return list(itertools.compress(keys, is_used.tolist())), new_ids[ids]
