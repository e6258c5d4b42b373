"""A group of arrays that is stored with a model."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np


class Part:
    """The base of a dataclass whose fields are arrays. Each is stored as `PREFIX.FIELD`."""

    prefix: ClassVar[str]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays to store, by their names after the prefix."""
        return {name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`."""
        return cls(**arrays)
