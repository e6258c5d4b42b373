"""The simple ways to rank the next event. Each is made from sequences, and scores visitors."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse

from trainer.evaluation.baselines.comparison import Baseline, Setting
from trainer.evaluation.baselines.methods import Matrix, strongest_cosines
from trainer.recommend.order.context import Context
from trainer.recommend.order.grids import as_matrix
from trainer.recommend.order.learning import Material

Scores = Callable[[Context, dict[str, np.ndarray]], np.ndarray]
"""From some visitors, and the signals of `Demand` at their time, to their grid of scores."""

# The weighings of a `Context` whose columns a baseline leaves out, by the name of that setting.
_LEFT_OUT = {"past": "whole past", "visit": "whole visit", "last": "last", "nothing": None}
_WEIGHINGS = ("last", "quick", "recent", "visit", "taste")


class SequentialBaselines:
    """The baselines that learn from some `Material`."""

    def __init__(self, material: Material) -> None:
        self._sequences, self._width = material.sequences, material.width
        self._sizes = np.bincount(self._sequences.columns, minlength=self._width).astype(np.float32)
        # These are too small to outweigh a count or a cosine.
        self._tie_breakers = 1e-4 * self._sizes / self._sizes.max()
        self._transitions = functools.cache(self._count_transitions)
        self._cosines = functools.cache(self._find_cosines)

    def __iter__(self) -> Iterator[Baseline]:
        is_dated = self._sequences.is_dated
        parts = [name for name in _LEFT_OUT if is_dated or name != "visit"]
        without = Setting("without", parts, first=0, is_ordered=False)
        spans = Setting("span", ["all", "season", "trend"] if is_dated else [None], first=0)
        yield Baseline("popular", self.popular, [spans, without])
        within = Setting("within", ["row", "visit"] if is_dated else [None], first=0)
        damping = Setting("damping", [0.0, 0.25, 0.5], first=0)
        yield Baseline("Markov chain", self.markov_chain, [damping, within, without])
        weighing = Setting("events", _WEIGHINGS, first=2, is_ordered=False)
        yield Baseline("item neighbours", self.item_neighbours, [damping, weighing, without])

    def popular(self, span: str | None, without: str) -> Scores:
        """Scores a column by its events: all, or those of one of `Demand`'s windows."""

        def scores(context: Context, demand: dict[str, np.ndarray]) -> np.ndarray:
            sales = demand.get(span or "all", self._sizes) + self._tie_breakers
            return self._without(np.tile(sales, (context.count, 1)), context, without)

        return scores

    def markov_chain(self, damping: float, within: str | None, without: str) -> Scores:
        """Scores a column by how often it came right after the last one.

        Args:
            damping: that count is multiplied by the column's events to the power `-damping`.
            within: "visit" counts no step from one visit to the next.
        """
        counts = self._transitions(within == "visit")
        damped = Matrix(counts.multiply((self._sizes + 1) ** np.float32(-damping)))
        return self._following(damped, "last", without)

    def item_neighbours(self, damping: float, events: str, without: str) -> Scores:
        """Scores a column by its cosines with the visitor's, under a weighing of those `events`."""
        return self._following(self._cosines(damping), events, without)

    def _following(self, links: Matrix, weighing: str, without: str) -> Scores:
        def scores(context: Context, _: dict[str, np.ndarray]) -> np.ndarray:
            sums = (as_matrix(context, weighing, self._width) @ links).toarray()
            sums += self._tie_breakers
            return self._without(sums, context, without)

        return scores

    def _without(self, scores: np.ndarray, context: Context, part: str) -> np.ndarray:
        if weighing := _LEFT_OUT[part]:
            owners, columns, _ = context.weighed(weighing)
            scores[owners, columns] = -np.inf
        return scores

    def _count_transitions(self, within_visits: bool) -> Matrix:
        sequences = self._sequences
        seconds = np.flatnonzero(~(sequences.opens_visit if within_visits else sequences.opens_row))
        pairs = sequences.columns[seconds - 1], sequences.columns[seconds]
        ones = np.ones(len(seconds), np.float32)
        return scipy.sparse.csr_array((ones, pairs), (self._width, self._width))

    def _find_cosines(self, damping: float) -> Matrix:
        rows, columns = self._sequences.rows, self._sequences.columns
        ones = np.ones(len(rows), np.float32)
        times = scipy.sparse.csr_array((ones, (rows, columns)), (rows[-1] + 1, self._width))
        return strongest_cosines(times.minimum(1), damping)
