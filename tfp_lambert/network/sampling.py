"""A table of any size as a random sample in memory, and as shuffled files.

Each row gets a random key, which is the same at every reading. The sample is the rows with the
lowest keys, in their order, so that any part of it is a random sample too.
"""

import contextlib
import dataclasses
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfp_lambert.columns import name_of, named_columns
from tfp_lambert.estimation.arguments import as_vector, checked_marks, checked_weights
from tfp_lambert.estimation.observations import check_aligned
from tfp_lambert.estimation.predictors import finite
from tfp_lambert.export.inputs import Column, as_arrays

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 4_000_000
# Simulated data often come from a small seed. With the same one, the keys would be a predictor.
_KEY_SEED = 0x5EED_0F_F01D5


class Batch(NamedTuple):
    """Some rows as they are given: the predictors by name, and `[rows]` numbers or marks."""

    x: dict[str, Any]
    y: Any
    weights: Any = None
    censored: Any = None


class Rows(NamedTuple):
    """Checked rows, as `[rows]` arrays. `x` has one for each column, and no weight is 0."""

    x: tuple[np.ndarray, ...]
    y: np.ndarray
    weights: np.ndarray
    censored: np.ndarray
    keys: np.ndarray

    @classmethod
    def of(cls, batch: Batch, columns: Sequence[Column], random: np.random.Generator) -> "Rows":
        """Raises a ValueError that names the cause if the batch cannot be fitted."""
        x, y = as_arrays(columns, batch.x), finite(as_vector(batch.y, "`y`"), "`y`")
        if len(x[0]) != len(y):
            raise ValueError(f"`x` has {len(x[0]):,} rows, and `y` has {len(y):,} values.")
        weights = checked_weights(batch.weights, len(y))
        marks = checked_marks(batch.censored, len(y))
        return cls(tuple(x), y, weights, marks, random.random(len(y))).take(weights > 0.0)

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        x, *others = zip(*parts, strict=True)
        return cls(tuple(map(np.concatenate, zip(*x, strict=True))), *map(np.concatenate, others))

    def take(self, which: Any) -> "Rows":
        """Some rows, by their positions, a slice or a mask."""
        return Rows(tuple(array[which] for array in self.x), *(array[which] for array in self[1:]))


@dataclasses.dataclass(frozen=True)
class Table:
    """The data of a fit.

    Attributes:
        target: The name of the values.
        read: Yields all rows in batches, in the same order at each call.
        scratch: Gives a folder for temporary files.
    """

    target: str
    columns: tuple[Column, ...]
    read: Callable[[], Iterable[Batch]]
    scratch: Callable[[], contextlib.AbstractContextManager] = tempfile.TemporaryDirectory

    @classmethod
    def of(cls, x: Any, y: Any, weights: Any = None, censored: Any = None) -> "Table":
        """A table in memory, from the arguments of `regress`."""
        check_aligned("weights", weights, y)
        check_aligned("censored", censored, y)
        named = named_columns(x)
        columns = tuple(Column.of(name, values) for name, values in named.items())
        for column in columns:
            is_number = column.kind == "number"
            if is_number and np.array_equal(column.array(named[column.name]), as_vector(y, "`y`")):
                raise ValueError(f"The predictor {column.name!r} is `y` itself. Leave it out.")
        return cls(name_of(y), columns, lambda: [Batch(named, y, weights, censored)])

    def __iter__(self) -> Iterator[Rows]:
        random = np.random.default_rng(_KEY_SEED)
        checked = (Rows.of(batch, self.columns, random) for batch in self.read())
        return (rows for rows in checked if len(rows.y))


class Sample(NamedTuple):
    """What one reading of a table leaves in memory.

    Attributes:
        total: The number of rows in the table.
        extremes: The table's rows that could break a support that the sample alone suggests.
    """

    rows: Rows
    total: int
    extremes: Rows

    @classmethod
    def of(cls, table: Table) -> "Sample":
        limit = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(table.columns))
        sample = None
        for rows in table:
            total, extremes = len(rows.y), _extremes(rows)
            if sample is not None:
                total += sample.total
                extremes = _extremes(Rows.join([sample.extremes, extremes]))
                rows = Rows.join([sample.rows, rows])
            sample = cls(rows.take(np.argsort(rows.keys)[:limit]), total, extremes)
        if sample is None:
            raise ValueError(f"No row has a value of {table.target!r}.")
        return sample

    def with_extremes(self) -> Rows:
        """The sample, and the extremes that it lacks."""
        is_new = ~np.isin(self.extremes.y, self.rows.y)
        _, distinct = np.unique(self.extremes.y[is_new], return_index=True)
        return Rows.join([self.rows, self.extremes.take(is_new).take(distinct)])


def shuffled_files(batches: Iterable[np.ndarray], count: int, folder: Path) -> Iterator[np.ndarray]:
    """Scatters batches of records over `count` files, and yields those for ever.

    Each file is thus a random sample, however the table was sorted. All is written before the
    first is yielded.
    """
    random = np.random.default_rng(0)
    paths = [folder / f"rows-{index}" for index in range(count)]
    for records in batches:
        sizes = random.multinomial(len(records), np.full(count, 1.0 / count))
        parts = np.split(random.permutation(records), np.cumsum(sizes)[:-1])
        for path, part in zip(paths, parts, strict=True):
            with path.open("ab") as file:
                file.write(part.tobytes())
    return (np.fromfile(path, records.dtype) for path in itertools.cycle(paths))


def _extremes(rows: Rows) -> Rows:
    """The rows with the lowest value, the highest, and the one farthest from a whole number."""
    return rows.take([rows.y.argmin(), rows.y.argmax(), np.abs(rows.y - rows.y.round()).argmax()])
