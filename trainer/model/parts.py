"""A group of arrays that is stored with a model."""

from collections.abc import Mapping
from typing import ClassVar, Self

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
