"""How well a model ranks filled cells that training did not see."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from trainer.counting.cells import codes_of
from trainer.counting.counts import Counts
from trainer.recommend.ranking import Ranked

TOP = 10
MOST_ROWS = 20_000
"""A random sample of so many rows stands in for more, with a standard error of 0.003 at most."""

# A test takes more rows than that while they have at most this many scores.
_MOST_SCORES = 2**30


class Hits(NamedTuple):
    """How good some rows' lists were.

    Attributes:
        ndcg, recall: `[rows]`.
        catalogue_coverage: the share of the columns that stand in any list.
    """

    ndcg: np.ndarray
    recall: np.ndarray
    catalogue_coverage: float

    def means(self, top: int) -> dict[str, float]:
        """The means over the rows, by the names that reports give them."""
        return {f"ndcg@{top}": float(self.ndcg.mean()), f"recall@{top}": float(self.recall.mean())}


@dataclasses.dataclass(frozen=True)
class Wanted:
    """The cells that the first `top` columns of each row should be.

    Attributes:
        codes: as `codes_of` gives them, in order. A column past the model's is always missed.
        rows: those that are judged, in order. Each has a wanted cell.
        shape: the model's.
    """

    codes: np.ndarray
    rows: np.ndarray
    shape: tuple[int, int]
    top: int

    @classmethod
    def of(
        cls, test: np.ndarray, without: np.ndarray | None, shape: tuple[int, int], top: int
    ) -> Self:
        """The cells of `test` whose rows are within `shape`, less those of `without`."""
        codes = np.unique(codes_of(test[test["row"] < shape[0]]))
        if without is not None:
            codes = codes[~np.isin(codes, codes_of(without))]
        return cls(codes, np.unique(codes >> 32), shape, top)

    @classmethod
    def between(cls, training: Counts, test: Counts) -> Self:
        """The cells of `test` that `training` lacks, in a sample of the rows.

        The model must have taken those cells as empty: a mask would tell it where to look.
        """
        rows = sample_rows(np.flatnonzero(test.marginals[0].cells), MOST_ROWS)
        wanted, had = (cells_in_rows(counts.parts(), rows) for counts in (test, training))
        return cls.of(wanted, had, test.shape, TOP)

    def sample(self, most_rows: int) -> Self:
        """With a random sample of the rows, if there are more. It is the same each time."""
        return dataclasses.replace(self, rows=sample_rows(self.rows, most_rows))

    def hits(self, rankings: Iterable[Ranked]) -> Hits:
        """Judges the lists of these rows."""
        gains = np.zeros(self.shape[0])
        hit_counts = np.zeros(self.shape[0])
        is_shown = np.zeros(self.shape[1], bool)
        for ranked in rankings:
            listed = ranked.rows.astype(np.int64) << 32 | ranked.columns
            places = np.minimum(np.searchsorted(self.codes, listed), len(self.codes) - 1)
            is_hit = self.codes[places] == listed
            np.add.at(gains, ranked.rows[is_hit], 1 / np.log2(ranked.ranks[is_hit] + 1))
            np.add.at(hit_counts, ranked.rows[is_hit], 1)
            is_shown[ranked.columns] = True

        wanted_counts = np.bincount(self.codes >> 32)[self.rows]
        most_hits = np.minimum(wanted_counts, min(self.top, int(wanted_counts.max())))
        discounts = 1 / np.log2(np.arange(most_hits.max()) + 2)
        ideal_gains = np.cumsum(discounts)[most_hits - 1]
        ndcg = gains[self.rows] / ideal_gains
        recall = hit_counts[self.rows] / wanted_counts
        return Hits(ndcg, recall, float(is_shown.mean()))


def most_judged(width: int) -> int:
    """How many rows, or events, a test ranks `width` columns for."""
    return max(MOST_ROWS, _MOST_SCORES // width)


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """These sorted rows or, if they are more than `most`, a sample that is the same each time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def cells_in_rows(parts: Iterable[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Those cells of some parts that lie in these rows."""
    return np.concatenate([cells[np.isin(cells["row"], rows, kind="table")] for cells in parts])
