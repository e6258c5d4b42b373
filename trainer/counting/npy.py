"""Writes NumPy's file format."""

from typing import Any

import numpy as np


def write_array(file: Any, array: np.ndarray) -> None:
    """As `np.save` of a C-ordered array, but it copies nothing and names a full disk as such."""
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)
