"""Follows the links from one visitor's columns, without the overhead of a sparse matrix."""

import numpy as np

from trainer.recommend.signals.stored import Links


class Leads:
    """Where the links from some columns lead.

    Args:
        columns, weights: the `[n]` columns that the links start from, and how much each counts.

    Attributes:
        targets: the column at the end of each of those links.
    """

    def __init__(self, links: Links, columns: np.ndarray, weights: np.ndarray) -> None:
        starts, stops = links.starts[columns], links.starts[columns + 1]
        spans = [*map(slice, starts.tolist(), stops.tolist())] or [slice(0)]
        self.targets = np.concatenate([links.columns[span] for span in spans], dtype=np.intp)
        self._amounts = np.concatenate([links.weights[span] for span in spans], dtype=np.float32)
        self._amounts *= weights.repeat(stops - starts)

    def sums(self, columns: np.ndarray | None, width: int) -> np.ndarray:
        """The float32 weighted sum of the links to each of `columns`, or to each of all `width`."""
        sums = np.zeros(width, np.float32)
        np.add.at(sums, self.targets, self._amounts)
        return sums if columns is None else sums[columns]
