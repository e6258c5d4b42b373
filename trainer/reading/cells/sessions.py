"""Turns the identifiers of sessions into numbers.

Sessions are too many to keep their identifiers, and all that matters is which lines share one. A
hash tells that across files and updates.
"""

import hashlib
import re

import numpy as np
import pyarrow as pa

from trainer.reading.cells.fields import map_distinct

NO_SESSION = 0

# pandas writes 17 as 17.0 once its column has a gap.
_FLOATED = re.compile(r"[0-9]+\.0")


def session_hashes(keys: pa.Array, is_missing: np.ndarray) -> np.ndarray:
    """Returns a `[keys]` int64 for each identifier, and `NO_SESSION` where it `is_missing`."""
    return np.where(is_missing, NO_SESSION, map_distinct(_hash_of, keys, np.int64))


def _hash_of(key: str) -> int:
    spelling = key[:-2] if _FLOATED.fullmatch(key) else key
    digest = hashlib.blake2b(spelling.encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
