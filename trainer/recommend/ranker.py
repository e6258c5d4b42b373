"""What a request needs of a way to score columns. Filters, diversity and the index build on it."""

import abc
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from trainer.model.factorization import Factorization
from trainer.recommend.reasons import Reasons

NO_COLUMNS = np.empty(0, np.int64)


class Visitor(NamedTuple):
    """Whom a list is for. With neither a row nor a basket, it is the best sellers.

    Attributes:
        row: the position of a known row, or `None`.
        basket: `[n]` positions of the columns of this visit, oldest first, with any repeats.
        values: `[n]` float32, their positive quantities.
    """

    row: int | None
    basket: np.ndarray = NO_COLUMNS
    values: np.ndarray = np.empty(0, np.float32)


class Query(abc.ABC):
    """One visitor's scores.

    Attributes:
        left_out: the columns that must not be recommended, in any order.
    """

    left_out: np.ndarray

    @abc.abstractmethod
    def scores(self, columns: np.ndarray | None = None) -> np.ndarray:
        """A new float32 array of the scores of these sorted, distinct columns; by default of all.

        A column's score does not depend on which others are asked for.
        """

    @abc.abstractmethod
    def reasons(self, columns: np.ndarray) -> list[Reasons]:
        """The parts of the score of each of `[n]` columns."""

    @abc.abstractmethod
    def linked(self) -> np.ndarray:
        """The columns that links or repeats raise, which an index of vectors could not find."""

    @abc.abstractmethod
    def directions(self) -> np.ndarray:
        """`[m, k]`: what to search an index for.

        Up to a constant, a column that is not `linked` scores the product of its `Ranker.points`
        with one of these.
        """


class Ranker(abc.ABC):
    """Scores a model's columns. It keeps all that depends on the model alone, and threads share it.

    Attributes:
        name: that under which its index is stored.
    """

    name: ClassVar[str]

    def __init__(self, model: Factorization) -> None:
        self.model = model

    @abc.abstractmethod
    def query(self, visitor: Visitor, repeats: bool) -> Query:
        """A visitor's scores. With `repeats`, the columns of the row's past are not left out."""

    @abc.abstractmethod
    def points(self, columns: slice) -> np.ndarray:
        """`[n, k]`: what an index holds of these columns, on any scale. See `Query.directions`."""

    def grids(self, rows: np.ndarray, repeats: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields some of `rows` at a time, with `[rows, columns]` scores; -inf where left out."""
        for row in rows.tolist():
            query = self.query(Visitor(row), repeats)
            scores = query.scores()
            scores[query.left_out] = -np.inf
            yield np.array([row]), scores[None]
