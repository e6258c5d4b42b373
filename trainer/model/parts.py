"""A group of arrays that is stored with a model."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np


class Part:
    """The base of a dataclass whose fields are arrays. Each is stored as `PREFIX.FIELD`.

    Attributes:
        is_private: whether it is stored in `MODEL.data`, and so is not shipped with the model. No
            signature can read such a part. Its fields may be lists of strings too.
        keeps_with_new_rows: whether it says nothing of the rows, and so still holds after
            `fold_in`. Any other part is dropped then: see `Component.fold_in`.
    """

    prefix: ClassVar[str]
    is_private: ClassVar[bool] = False
    keeps_with_new_rows: ClassVar[bool] = False

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays to store, by their names after the prefix."""
        return {name: array for name, array in vars(self).items() if array is not None}

    def by_full_name(self) -> dict[str, np.ndarray]:
        """The arrays to store, by their names with the prefix."""
        return {f"{self.prefix}.{name}": array for name, array in self.to_arrays().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`."""
        return cls(**arrays)


def flattened(groups: Mapping[str, NamedTuple]) -> dict[str, np.ndarray]:
    """The arrays of some named tuples, each under `GROUP.FIELD`."""
    return {
        f"{name}.{field}": array
        for name, group in groups.items()
        for field, array in group._asdict().items()
    }


def grouped(arrays: Mapping[str, np.ndarray], tuple_type: Any) -> dict[str, Any]:
    """The inverse of `flattened`, for groups of one type."""
    names = dict.fromkeys(key.partition(".")[0] for key in arrays)
    return {
        name: tuple_type(*(arrays[f"{name}.{field}"] for field in tuple_type._fields))
        for name in names
    }
