"""The score of a table's model: a weighted sum of μ and other signals."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells, Numbers, Scorer
from trainer.recommend.signals.blend import Weights, blend_of
from trainer.recommend.signals.past import StoredPast, links_of, past_of

_SCORES_AT_ONCE = 2**23
# A blend passes over its grids many times, so they should stay in the cache.
_BLENDED_AT_ONCE = 2**21

# The smaller come first, so that few sums are as large as a grid.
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

    def score(self, cells: Cells) -> Any:
        score = self._weighted_sum(cells, "other")
        if "new" in self.weights:
            score = ops.where(cells.column["new"] > 0, self._weighted_sum(cells, "new"), score)
        if "own" in self.weights and "times" in cells.pair:
            score = ops.where(cells.pair["times"] > 0, self._weighted_sum(cells, "own"), score)
        return score

    def pair_parameters(self, model: Any, rows: np.ndarray, columns: np.ndarray) -> Numbers:
        return pair_signals(model, rows, columns)

    def _weighted_sum(self, cells: Cells, group: str) -> Any:
        weights = self.weights[group]
        used = [name for name in SIGNALS if name in weights]
        return sum(weights[name] * SIGNALS[name](cells) for name in used)


def blended_scorer(model: Factorization) -> BlendedScorer | None:
    """`None` if the model's score is μ alone."""
    blend = blend_of(model)
    signals = set().union(*blend.rows.values(), *blend.baskets.values())
    if unknown := signals - SIGNALS.keys():
        raise InputError(f"The model's score has the new term {min(unknown)}. Upgrade tfp-lambert.")
    return BlendedScorer(model.specification.terms, blend.rows) if blend.rows else None


def grids(
    model: Factorization, rows: np.ndarray, own: bool = True
) -> Iterator[tuple[np.ndarray, Cells]]:
    """Some of `rows` at a time, with every column. Without `own`, seen cells are not told apart."""
    columns = model.columns.encode(slice(None))
    scorer, shared = model.scorer, model.specification.likelihood.shared
    for part in _batches(model, len(rows)):
        cells = scorer.grid(model.rows.encode(rows[part]), columns, shared)
        signals = _signals(model, rows[part], own) if isinstance(scorer, BlendedScorer) else {}
        yield rows[part], cells.paired(signals)


def pair_signals(
    model: Factorization, rows: np.ndarray, columns: np.ndarray
) -> dict[str, np.ndarray]:
    """The `Cells.pair` of `[n]` cells."""
    distinct, owners = np.unique_inverse(rows)
    order = np.argsort(owners, kind="stable")
    ordered = owners[order]
    found: dict[str, np.ndarray] = {}
    for part in _batches(model, len(distinct)):
        at = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
        for name, grid in _signals(model, distinct[part], own=True).items():
            found.setdefault(name, np.zeros(len(rows), np.float32))
            found[name][at] = grid[owners[at] - part.start, columns[at]]
    return found


def _signals(model: Factorization, rows: np.ndarray, own: bool) -> dict[str, np.ndarray]:
    return past_of(model, rows, own).signals(links_of(model), len(model.columns))


def _batches(model: Factorization, count: int) -> Iterator[slice]:
    step = max(
        1, (_BLENDED_AT_ONCE if model.part(StoredPast) else _SCORES_AT_ONCE) // len(model.columns)
    )
    return (slice(start, start + step) for start in range(0, count, step))
