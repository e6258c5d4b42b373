"""A table in memory, as every table reader returns it."""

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
        values: `[cells]` finite float64. A count is not 0, and a negative one is a return.
        headings: the table's own name for `row`, `column`, `value`, `time` and `name`, if any.
        times: `[cells]` seconds since 1970, if the table is a log.
        date_order: the one in which its dates are written, if that matters.
        names: what to show for the columns, by key.
        files: `[cells]` rising numbers, one for each file that a log was read from.
        originals: the lines as read of the pairs that `counting.joining.settled` has changed.
        inputs: the fingerprints of what it was read from: see `counting.fingerprints`.
        is_real: whether the values are real values, and not counts.
        zeros: how many lines were left out for a count of 0.
        is_swapped: whether the headings made the file's second column the rows.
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
    files: np.ndarray | None = None
    originals: np.ndarray | None = None
    inputs: np.ndarray | None = None
    is_real: bool = False
    zeros: int = 0
    is_swapped: bool = False

    def pair_codes(self) -> np.ndarray:
        """Returns `[cells]` int64, equal for the cells of the same row and column."""
        return self.rows.astype(np.int64) << 32 | self.columns

    def only(self, kept: np.ndarray | slice) -> "Table":
        """Returns the cells that a mask, an index or a slice picks, under the same keys."""
        return dataclasses.replace(
            self,
            rows=self.rows[kept],
            columns=self.columns[kept],
            values=self.values[kept],
            times=None if self.times is None else self.times[kept],
            files=None if self.files is None else self.files[kept],
        )

    def trimmed(self, keeping: tuple[int, int] = (0, 0)) -> "Table":
        """Returns the table without the keys that have no cell.

        Args:
            keeping: how many of the first rows, and of the first columns, stay in any case.
        """
        row_keys, rows = _used(self.row_keys, self.rows, keeping[0])
        column_keys, columns = _used(self.column_keys, self.columns, keeping[1])
        return dataclasses.replace(
            self, row_keys=row_keys, column_keys=column_keys, rows=rows, columns=columns
        )

    def respelled(self, row_keys: list[str], column_keys: list[str]) -> "Table":
        """Returns the table with these keys in place of its own. Equal ones become one."""
        if row_keys == self.row_keys and column_keys == self.column_keys:
            return self
        spellings = zip(self.column_keys, column_keys, strict=True)
        names = {new: self.names[old] for old, new in spellings if old in self.names}
        row_keys, rows = _merged(row_keys, self.rows)
        column_keys, columns = _merged(column_keys, self.columns)
        return dataclasses.replace(
            self,
            row_keys=row_keys,
            column_keys=column_keys,
            rows=rows,
            columns=columns,
            names=names,
        )


def _used(keys: list[str], ids: np.ndarray, keeping: int) -> tuple[list[str], np.ndarray]:
    is_used = np.bincount(ids, minlength=len(keys)) > 0
    is_used[:keeping] = True
    new_ids = np.cumsum(is_used, dtype=np.int32) - 1
    return list(itertools.compress(keys, is_used.tolist())), new_ids[ids]


def _merged(keys: list[str], ids: np.ndarray) -> tuple[list[str], np.ndarray]:
    positions: dict[str, int] = {}
    new_ids = np.array([positions.setdefault(key, len(positions)) for key in keys], np.int32)
    return list(positions), new_ids[ids]
