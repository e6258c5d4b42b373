"""Takes a visitor's candidates from an index, from the links and from the best sellers."""

import functools
import importlib
from typing import Any

import numpy as np

from trainer.recommend.index.stored import IndexArrays
from trainer.recommend.ranker import Query

DEPTH = 100
"""An index is checked, and trusted, for a visitor's best so many columns, left out or not."""

# The index holds each coordinate in a byte, so it is asked for more than it is trusted with.
_FOUND = 2 * DEPTH
# Lists are visited by their centre's score, plus this many deviations of their columns' scores.
_OPTIMISM = 3.0


class Index:
    """A stored index, read in place. Threads may share it."""

    def __init__(self, arrays: IndexArrays) -> None:
        self._arrays = arrays

    def candidates(self, query: Query) -> np.ndarray:
        """The sorted, distinct columns among which nearly all of a query's `DEPTH` best lie."""
        turned = query.directions() @ self._arrays.turn
        vectors = np.column_stack([turned, _OPTIMISM * np.linalg.norm(turned, axis=1)])
        lists, parameters = self._opened
        _, found = lists.search(vectors, _FOUND, params=parameters)

        joined = [found[found >= 0], query.linked(), self._arrays.popular]
        columns = np.sort(np.concatenate(joined, dtype=np.int32))
        return columns[np.diff(columns, prepend=-1) > 0].astype(np.intp)  # np.unique is slower

    @functools.cached_property
    def _opened(self) -> tuple[Any, Any]:
        """The faiss index, whose lists stay in the mapped array, and the settings of a search."""
        faiss: Any = importlib.import_module("faiss")  # it is slow, and its stubs lack these names
        stored = self._arrays.lists
        lists = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(stored), stored.size))
        scanned = self._arrays.scanned.item()
        return lists, faiss.SearchParametersIVF(nprobe=lists.nlist, max_codes=scanned)
