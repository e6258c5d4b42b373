"""Counts the columns that stand near each other in sequences, in a compiled loop."""

import numpy as np
import scipy.sparse

from trainer import threads
from trainer.compiled import compiled
from trainer.recommend.signals.heap import keep_largest
from trainer.recommend.signals.links import Matrix

# Each column keeps its strongest links, and fewer if all together would be more than `_MOST_LINKS`.
_LINKS_PER_COLUMN = 200
_MOST_LINKS = 2**23
# A best seller's links are counted on about so many of its events, at even steps.
_MOST_OCCURRENCES = 4000


class NearbyCounter:
    """Counts pairs among `[n]` events, whose `columns` are below `width`."""

    def __init__(self, columns: np.ndarray, width: int) -> None:
        self._columns = np.ascontiguousarray(columns, np.int32)
        self._sizes = np.bincount(columns, minlength=width)
        by_column = np.sort(columns.astype(np.int64) << 32 | np.arange(len(columns)))
        self._occurrences = (by_column & 0xFFFFFFFF).astype(np.int32)

    def count(
        self,
        directions: list[int],
        weights: np.ndarray,
        within: np.ndarray,
        ranking: np.ndarray,
        across: np.ndarray | None = None,
        emphasis: np.ndarray | None = None,
    ) -> Matrix:
        """`[width, width]`: how often, by weight, each column has each other one near it.

        Args:
            directions: 1 to look at the events after each, and -1 at those before it.
            weights: what an event counts at 1 place away, at 2, and so on.
            within: `[n]` contiguous groups, such as visits. A pair's events must share one.
            ranking: `[width]`. A column keeps the targets with the largest counts times this.
            across: `[n]` groups. If they are given, a pair's events must be in different ones.
            emphasis: `[n]`, a factor on the pairs that start from each event; by default 1.
        """
        width = len(self._sizes)
        per_event = max(1, _MOST_LINKS // max(1, len(self._columns)))
        most = np.minimum(
            self._sizes * min(len(directions) * len(weights), 2 * per_event), _LINKS_PER_COLUMN
        )
        starts = np.append(0, np.cumsum(most))
        targets, values = np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32)

        if across is None:
            across = np.empty(0, np.int32)
        if emphasis is None:
            emphasis = np.ones(len(self._columns), np.float32)
        events = self._columns, within, across, emphasis.astype(np.float32, copy=False)
        sources = np.append(0, np.cumsum(self._sizes)), self._occurrences
        window = np.array(directions), weights.astype(np.float32)
        arguments = events, sources, window, ranking.astype(np.float32), (starts, targets, values)
        cores = threads.cores()
        threads.run_all(_count, [(*arguments, first, cores) for first in range(cores)])

        values /= ranking[targets]
        counts = scipy.sparse.csr_array((values, targets, starts.astype(np.int32)), (width, width))
        counts.eliminate_zeros()
        return counts


@compiled
def _count(
    events: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    sources: tuple[np.ndarray, np.ndarray],
    window: tuple[np.ndarray, np.ndarray],
    ranking: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    stride: int,
) -> None:
    """Fills every `stride`-th row of the CSR matrix `out` with its counts times `ranking`."""
    columns, within, across, emphasis = events
    source_starts, occurrences = sources
    directions, weights = window
    starts, targets, values = out
    sums = np.zeros(len(ranking), np.float32)
    touched = np.zeros(len(ranking) + 1, np.int32)
    for source in range(first, len(ranking), stride):
        touched_count = 0
        step = 1 + (source_starts[source + 1] - source_starts[source]) // _MOST_OCCURRENCES
        for place in range(source_starts[source], source_starts[source + 1], step):
            event = occurrences[place]
            for direction in directions:
                for index in range(len(weights)):
                    other = event + direction * (index + 1)
                    if not 0 <= other < len(columns) or within[other] != within[event]:
                        break
                    if len(across) and across[other] == across[event]:
                        continue
                    column = columns[other]
                    touched[touched_count] = column  # it is kept on the first visit only
                    touched_count += sums[column] == 0
                    sums[column] += step * emphasis[event] * weights[index]

        kept = values[starts[source] : starts[source + 1]]
        kept_targets = targets[starts[source] : starts[source + 1]]
        keep_largest(sums, touched[:touched_count], ranking, kept, kept_targets)
