"""Scores many visitors at once, to fit the weights and to test them."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.sparse

from trainer.recommend.order.context import Context
from trainer.recommend.order.demand import Demand
from trainer.recommend.order.sequences import Sequences
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.stored import Transitions

# The size of a batch.
_SCORES_AT_ONCE = 2**21
_FEWEST_VISITORS = 32
_MOST_VISITORS = 512


@dataclasses.dataclass(frozen=True)
class Grid:
    """The signals of some visitors with some columns.

    Attributes:
        match: `[visitors, columns]`.
        levels: `[columns]` signals, by name.
        linked: for each of the `SIGNALS`, the flat positions of the cells where it is not 0, and
            its values there.
    """

    match: np.ndarray
    levels: dict[str, np.ndarray]
    linked: dict[str, tuple[np.ndarray, np.ndarray]]

    def scores(self, weights: Mapping[str, float]) -> np.ndarray:
        """`[visitors, columns]`: the weighted sum. A signal without a weight counts nothing."""
        scores = self.match * np.float32(weights.get(MATCH, 0))
        scores += sum(weights.get(name, 0) * level for name, level in self.levels.items())
        for name, (cells, values) in self.linked.items():
            if weights.get(name):
                np.add.at(scores.reshape(-1), cells, np.float32(weights[name]) * values)
        return scores

    def design(self, candidates: np.ndarray, names: list[str]) -> np.ndarray:
        """`[visitors, k, names]`: the signals of each visitor's `[visitors, k]` columns."""
        visitors, width = self.match.shape
        chosen = candidates + width * np.arange(visitors)[:, None]
        design = np.empty((*candidates.shape, len(names)), np.float32)
        scratch = np.zeros(self.match.size, np.float32)
        for index, name in enumerate(names):
            if name == MATCH:
                design[..., index] = self.match.take(chosen)
            elif name in self.levels:
                design[..., index] = self.levels[name][candidates]
            else:
                cells, values = self.linked[name]
                scratch[cells] = values
                design[..., index] = scratch[chosen]
                scratch[cells] = 0
        return design


class Grids:
    """Makes the `Grid`s of the visitors who are about to have some events.

    Args:
        training: the sequences that the `transitions` were found in.
        pool: the sorted positions of the columns to score.
    """

    def __init__(self, transitions: Transitions, training: Sequences, pool: np.ndarray) -> None:
        width = len(transitions.sources)
        self.pool = pool
        self._sources = transitions.sources
        self._targets = np.ascontiguousarray(transitions.targets[pool].T)
        self._levels = transitions.levels
        self._demand = Demand(training, width)
        self._links = {SAME: scipy.sparse.eye_array(width, dtype=np.float32, format="csr")[:, pool]}
        for kind, (starts, columns, weights) in transitions.links.items():
            matrix = scipy.sparse.csr_array((weights, columns, starts), (width, width))
            self._links[kind] = matrix[:, pool]

    @property
    def names(self) -> list[str]:
        """All the signals that a grid has."""
        linked = [name for name, signal in SIGNALS.items() if signal.kind in self._links]
        return [MATCH, *(self._levels | self._demand.now()), *linked]

    def before(self, sequences: Sequences, events: np.ndarray) -> Iterator[tuple[np.ndarray, Grid]]:
        """Does `contexts_before`, and yields the grid of each context."""
        for batch, context, demand in contexts_before(sequences, events, self._demand):
            levels = {name: level[self.pool] for name, level in (self._levels | demand).items()}
            match = context.direction(self._sources) @ self._targets
            yield batch, Grid(match, levels, self._linked(context))

    def _linked(self, context: Context) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        weighed = {name: as_matrix(context, name, self._demand.width) for name in context.weights}
        offsets = len(self.pool) * np.arange(context.count)
        linked = {}
        for name, signal in SIGNALS.items():
            if signal.kind in self._links:
                sums = weighed[signal.weighing] @ self._links[signal.kind]
                cells = np.repeat(offsets, np.diff(sums.indptr)) + sums.indices
                linked[name] = cells, signal.squash(sums.data)
        return linked


def contexts_before(
    sequences: Sequences, events: np.ndarray, demand: Demand
) -> Iterator[tuple[np.ndarray, Context, dict[str, np.ndarray]]]:
    """Yields the indices of some of `[n]` events, what came before each, and the demand then.

    No event may be the first of its row.
    """
    size = max(_FEWEST_VISITORS, min(_SCORES_AT_ONCE // demand.width, _MOST_VISITORS))
    for members, sales in demand.periods(sequences.times[events]):
        for batch in np.split(members, range(size, len(members), size)):
            yield batch, Context.up_to(sequences, events[batch] - 1), sales


def as_matrix(context: Context, weighing: str, width: int) -> scipy.sparse.csr_array:
    """`[visitors, width]`: the weights of a context's events. A column may stand twice in a row."""
    owners, columns, weights = context.weighed(weighing)
    starts = np.searchsorted(owners, np.arange(context.count + 1)).astype(np.int32)
    return scipy.sparse.csr_array((weights, columns, starts), (context.count, width))
