"""Tables that follow from another, and so are not stored: a text's context factors and vectors.

Whether a table follows is found out from its numbers when the model is saved. So it does not
matter how training, an update or a component came by them.
"""

import abc
import dataclasses
import functools
from typing import Any, Self

import numpy as np

from trainer.counting import paging

# An affine map is fitted to this many rows for each of its own. With fewer it would save little.
_ROWS_PER_INPUT = 4
# A row may differ from its image by this share of its length. The rounding of the float32 products
# that made it is about a tenth of that at 300 dimensions.
_TOLERANCE = 1e-5


@dataclasses.dataclass(frozen=True, eq=False)
class Derived(abc.ABC):
    """A `[n, dim]` float32 table, each of whose rows is computed from that of the `source`."""

    source: np.ndarray

    @abc.abstractmethod
    def image(self, rows: np.ndarray) -> np.ndarray:
        """What becomes of `[..., dim]` rows of the source."""

    @functools.cached_property
    def whole(self) -> np.ndarray:
        """All rows. Like a stored table they are read-only, and are mapped if they are many."""
        table = paging.transformed(self.image, self.source)
        table.flags.writeable = False
        return table


@dataclasses.dataclass(frozen=True, eq=False)
class Flipped(Derived):
    """The source times `[dim]` float32 `signs`, as β is θ in a model with tied sides."""

    signs: np.ndarray

    @classmethod
    def find(cls, source: np.ndarray, table: np.ndarray) -> Self | None:
        """What gives exactly `table`, if any signs do. Both arrays have one shape."""
        agreement = sum(
            np.einsum("nd,nd->d", source[run], part) for run, part in paging.in_slices(table)
        )
        flipped = cls(source, np.where(np.less(agreement, 0), -1, 1).astype(np.float32))
        for run, part in paging.in_slices(source):
            if not np.array_equal(flipped.image(part), table[run]):
                return None
            paging.release_if_large(table)
        return flipped

    def image(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.signs


@dataclasses.dataclass(frozen=True, eq=False)
class Affine(Derived):
    """`source @ matrix[:-1] + matrix[-1]`, for a `[dim + 1, dim]` `matrix`.

    That is in float64, so that a row rounds to the same float32 in any batch and any library.
    """

    matrix: np.ndarray

    @classmethod
    def find(cls, source: np.ndarray, table: np.ndarray) -> Self | None:
        """What gives `table` up to rounding, if any matrix does and is much smaller than it."""
        sample_size = _ROWS_PER_INPUT * (source.shape[1] + 1)
        if len(source) < sample_size:
            return None
        sample = np.linspace(0, len(source) - 1, sample_size).astype(np.int64)
        inputs = np.column_stack([paging.take(source, sample), np.ones(sample_size)])
        matrix, *_ = np.linalg.lstsq(inputs, paging.take(table, sample).astype(np.float64))

        affine = cls(source, matrix)
        for run, part in paging.in_slices(source):
            errors = np.linalg.norm(affine.image(part) - table[run], axis=1)
            if (errors > _TOLERANCE * np.linalg.norm(table[run], axis=1)).any():
                return None
            paging.release_if_large(table)
        return affine

    def products(self, vector: np.ndarray, block: slice) -> np.ndarray:
        """The products of some rows with a `[dim]` vector, without computing the rows."""
        pulled_back = (self.matrix @ vector).astype(np.float32)
        return self.source[block] @ pulled_back[:-1] + pulled_back[-1]

    def image(self, rows: np.ndarray) -> np.ndarray:
        return (rows @ self.matrix[:-1] + self.matrix[-1]).astype(np.float32)


class TableField:
    """A dataclass's field that takes an array or a `Derived` table, and gives an array."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: Any, table: np.ndarray | Derived) -> None:
        vars(instance)[self._name] = table

    def __get__(self, instance: Any, owner: type) -> np.ndarray:
        if instance is None:  # tells `dataclasses` that the field has no default
            raise AttributeError(self._name)
        table = vars(instance)[self._name]
        return table.whole if isinstance(table, Derived) else table
