"""How well a model predicts and ranks filled cells that training did not see."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from trainer.counting.cells import codes_of
from trainer.predict.predictive import Predictive
from trainer.recommend.ranking import Ranked

LEVEL, TOP = 0.9, 10


def log_probs(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """The log-probability of each of some `trainer.counting.cells.CELL` records."""
    batches = predictive.batches(cells["row"], cells["column"])
    return np.concatenate([batch.log_prob(cells["value"][part]) for part, batch in batches])


def errors(predictive: Predictive, cells: np.ndarray) -> dict[str, float]:
    """The `rmse` of the predicted means. Only bounded values are sure to have those."""
    if not predictive.likelihood.range:
        return {}
    batches = predictive.batches(cells["row"], cells["column"])
    means = np.concatenate([batch.mean() for _, batch in batches])
    return {"rmse": float(np.sqrt(np.mean((means - cells["value"]) ** 2)))}


class Hits(NamedTuple):
    """How well each of some rows was served, and the share of columns that any was given."""

    ndcg: np.ndarray
    recall: np.ndarray
    catalogue_coverage: float

    def means(self, top: int) -> dict[str, float]:
        return {f"ndcg@{top}": float(self.ndcg.mean()), f"recall@{top}": float(self.recall.mean())}


@dataclasses.dataclass(frozen=True)
class Wanted:
    """The cells that the first `top` columns of each row should be.

    Attributes:
        codes: as `codes_of` gives them, in order. A column past the model's is always missed.
        rows: those that are judged, in order. Each has a wanted cell.
    """

    codes: np.ndarray
    rows: np.ndarray
    shape: tuple[int, int]
    top: int

    @classmethod
    def of(
        cls, test: np.ndarray, without: np.ndarray | None, shape: tuple[int, int], top: int
    ) -> Self:
        """The cells of `test` in known rows, `without` some others."""
        codes = np.unique(codes_of(test[test["row"] < shape[0]]))
        if without is not None:
            codes = codes[~np.isin(codes, codes_of(without))]
        return cls(codes, np.unique(codes >> 32), shape, top)

    def sample(self, most_rows: int) -> Self:
        if len(self.rows) <= most_rows:
            return self
        rows = np.random.default_rng(0).choice(self.rows, most_rows, replace=False)
        return dataclasses.replace(self, rows=np.sort(rows))

    def hits(self, rankings: Iterable[Ranked]) -> Hits:
        (gains, hits), shown = np.zeros((2, self.shape[0])), np.zeros(self.shape[1], bool)
        for ranked in rankings:
            own = ranked.rows.astype(np.int64) << 32 | ranked.columns
            places = np.minimum(np.searchsorted(self.codes, own), len(self.codes) - 1)
            found = self.codes[places] == own
            np.add.at(gains, ranked.rows[found], 1 / np.log2(ranked.ranks[found] + 1))
            np.add.at(hits, ranked.rows[found], 1)
            shown[ranked.columns] = True
        sizes = np.bincount(self.codes >> 32)[self.rows]
        ideal = np.cumsum(1 / np.log2(np.arange(min(self.top, sizes.max())) + 2))
        ndcg = gains[self.rows] / ideal[np.minimum(sizes, len(ideal)) - 1]
        return Hits(ndcg, hits[self.rows] / sizes, float(shown.mean()))
