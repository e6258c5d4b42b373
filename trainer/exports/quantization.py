"""Vectors in a byte for each number."""

import numpy as np

_LARGEST = np.iinfo(np.int8).max


def quantize(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[n, dim]` int8 codes and `[n]` float32 scales, such that a vector is `codes * scale`.

    Each row uses the whole range, so that a short vector keeps its direction as well as a long one.
    """
    scales = np.abs(vectors).max(axis=1) / np.float32(_LARGEST)
    codes = np.rint(vectors / np.where(scales == 0, 1, scales)[:, None])
    return codes.astype(np.int8), scales
