"""The score of a table's model: a weighted sum of μ and other signals."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells, NamedParameters, Scorer
from trainer.recommend.signals.blend import RateLink, Weights, blend_of
from trainer.recommend.signals.past import Past, past_of
from trainer.recommend.signals.stored import StoredPast, links_of

# The cells of a grid of scores.
_SCORES_AT_ONCE = 2**23
# A blend passes over its grids many times, so they should stay in the cache.
_BLENDED_AT_ONCE = 2**21

# How each signal is read from some cells. The smaller come first,
# so that few sums are as large as a grid. They measure:
#   popularity, breadth    the rows that a column has, and the columns that a row has
#   demand, activity       a column's recent share of the events, and a row's recent events
#   neighbours, kinship    the rows, and the features, that a column shares with the row's past
#   times, lately, just    how often the row has had the column: ever, recently and very recently
SIGNALS: dict[str, Callable[[Cells], Any]] = {
    "one": lambda cells: 1.0,
    "column_bias": lambda cells: cells.column["bias"],
    "popularity": lambda cells: cells.column["popularity"],
    "demand": lambda cells: cells.column["demand"],
    "trend": lambda cells: cells.column["demand"] - cells.column["popularity"],
    "row_bias": lambda cells: cells.row["bias"],
    "breadth": lambda cells: cells.row["breadth"],
    "activity": lambda cells: cells.row["activity"],
    "match": lambda cells: cells.products,
    "mu": lambda cells: cells.mu,
    "neighbours": lambda cells: cells.pair["neighbours"],
    "kinship": lambda cells: cells.pair["kinship"],
    "times": lambda cells: cells.pair["times"],
    "lately": lambda cells: cells.pair["lately"],
    "just": lambda cells: cells.pair["just"],
}


@dataclasses.dataclass(frozen=True)
class BlendedScorer(Scorer):
    """Scores each group of cells by its own `weights` of `SIGNALS`."""

    weights: Weights = dataclasses.field(default_factory=dict)
    rate_link: RateLink = dataclasses.field(default_factory=RateLink)

    def score(self, cells: Cells) -> Any:
        score = self._weighted_sum(cells, "other")
        if "new" in self.weights:
            score = ops.where(cells.column["new"] > 0, self._weighted_sum(cells, "new"), score)
        if "own" in self.weights and "times" in cells.pair:
            score = ops.where(cells.pair["times"] > 0, self._weighted_sum(cells, "own"), score)
        return score

    def log_rate(self, cells: Cells) -> Any:
        return self.rate_link.log_rate(cells.score)

    def pair_parameters(self, model: Any, rows: np.ndarray, columns: np.ndarray) -> NamedParameters:
        return pair_signals(model, rows, columns)

    def _weighted_sum(self, cells: Cells, group: str) -> Any:
        weights = self.weights[group]
        used = [name for name in SIGNALS if name in weights]
        return sum(weights[name] * SIGNALS[name](cells) for name in used)


def blended_scorer(model: Factorization) -> BlendedScorer | None:
    """The scorer of a model's blend, or `None` if its score is μ alone."""
    blend = blend_of(model)
    signals = set().union(*blend.rows.values(), *blend.baskets.values())
    unknown = signals - SIGNALS.keys()
    if unknown:
        raise InputError(f"The model's score has the new term {min(unknown)}. Upgrade tfp-lambert.")
    if not blend.rows:
        return None
    return BlendedScorer(model.specification.terms, blend.rows, blend.rate_link)


def all_scores(model: Factorization, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields some of `rows` at a time, with their `[rows, columns]` scores."""
    return _score_batches(model, rows, lambda batch: past_of(model, batch))


def unseen_scores(
    model: Factorization, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Like `all_scores` and faster, but right only for the columns that a row has not had."""
    return _score_batches(model, rows, lambda batch: past_of(model, batch).without_repeats())


def pair_signals(
    model: Factorization, rows: np.ndarray, columns: np.ndarray
) -> dict[str, np.ndarray]:
    """The signals of `[n]` cells that depend on both their row and their column, by name."""
    distinct_rows, owners = np.unique_inverse(rows)
    by_owner = np.argsort(owners, kind="stable")
    sorted_owners = owners[by_owner]
    signals: dict[str, np.ndarray] = {}
    for batch in _batches(model, len(distinct_rows)):
        start, stop = np.searchsorted(sorted_owners, [batch.start, batch.stop])
        cells = by_owner[start:stop]
        grids = past_of(model, distinct_rows[batch]).signals(links_of(model), len(model.columns))
        for name, grid in grids.items():
            if name not in signals:
                signals[name] = np.zeros(len(rows), np.float32)
            signals[name][cells] = grid[owners[cells] - batch.start, columns[cells]]
    return signals


def _score_batches(
    model: Factorization, rows: np.ndarray, read_past: Callable[[np.ndarray], Past]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    columns = model.columns.encode(slice(None))
    shared = model.specification.likelihood.shared
    for batch in _batches(model, len(rows)):
        cells = model.scorer.grid(model.rows.encode(rows[batch]), columns, shared)
        if isinstance(model.scorer, BlendedScorer):
            past = read_past(rows[batch])
            cells = cells.paired(past.signals(links_of(model), len(model.columns)))
        yield rows[batch], cells.score


def _batches(model: Factorization, count: int) -> Iterator[slice]:
    """Divides `count` rows into batches whose grids are small enough."""
    most_cells = _BLENDED_AT_ONCE if model.part(StoredPast) else _SCORES_AT_ONCE
    size = max(1, most_cells // len(model.columns))
    return (slice(start, start + size) for start in range(0, count, size))
