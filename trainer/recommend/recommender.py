"""The path of a request: from keys to a visitor, its candidates, their scores and the list."""

import dataclasses
import functools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.keys import listed
from trainer.recommend import diversity, rankers, reasons
from trainer.recommend.filters import Conditions, Filters, Where, read_conditions
from trainer.recommend.index.search import Index
from trainer.recommend.index.stored import indexes_of
from trainer.recommend.order.ranker import NextRanker
from trainer.recommend.ranker import NO_COLUMNS, Query, Visitor
from trainer.recommend.ranking import best_of
from trainer.recommend.shortlist import Allowed, exact_shortlist, indexed_shortlist

Basket = Iterable[str] | Mapping[str, float]

# A basket's values, and their sums, must fit in a float32.
_LARGEST_VALUE = 1e30
# The columns of this many recent filters are kept, at up to 9 bytes for each column of the model.
_KEPT_FILTERS = 32


class Request(NamedTuple):
    """The arguments of `Model.recommend`, which describes them."""

    row: str | None = None
    top: int = 10
    allow: Iterable[str] | None = None
    exclude: Iterable[str] = ()
    basket: Basket | None = None
    next: bool = False
    where: Where | None = None
    diversity: float = 0.0
    repeats: bool = False
    explain: bool = False


class Answer(NamedTuple):
    """A list, and what the model did not know of its request.

    Attributes:
        columns, scores: the keys and their scores, in the order of the list.
        names: theirs, if the model has names.
        because: their reasons, if those were asked for.
        is_row_unknown: the request named a row that the model lacks, which was skipped.
        is_best_sellers: neither a row nor a column of the visitor was known.
        unknown_basket, unknown_allowed, unknown_excluded: the keys that were skipped.
    """

    columns: list[str]
    scores: list[float]
    names: list[str] | None
    because: list[str] | None
    is_row_unknown: bool
    is_best_sellers: bool
    unknown_basket: list[str]
    unknown_allowed: list[str]
    unknown_excluded: list[str]


class Recommender:
    """Answers a model's requests. It keeps all that depends on the model alone.

    Threads may share it. It skips the keys that the model lacks, and logs nothing.

    Attributes:
        rankers: the model's.
        indexes: by the name of each ranker that has one.
        filters: what knows the fields of `--where`.
        matching: gives the columns that some conditions allow.
    """

    def __init__(self, model: Factorization) -> None:
        # A model may keep its recommender. With a copy, no cycle delays their being freed.
        self.model = dataclasses.replace(model)
        self.rankers = rankers.rankers_of(self.model)
        self.indexes = {name: Index(arrays) for name, arrays in indexes_of(model).items()}
        self.filters = Filters(self.model)
        self.matching = functools.lru_cache(_KEPT_FILTERS)(
            functools.partial(_matching, self.filters)
        )

    def __reduce__(self) -> tuple[type, tuple[Factorization]]:
        """A model that is sent to another process leaves its caches behind."""
        return type(self), (self.model,)

    @property
    def next_ranker(self) -> NextRanker | None:
        """The ranker of the very next event, if the model knows an order."""
        last = self.rankers[-1]
        return last if isinstance(last, NextRanker) else None

    def warm_up(self) -> None:
        """Builds now what the first requests would wait for."""
        for side in (self.model.rows, self.model.columns):
            side.resolve([""])
        _ = self.filters.fields
        if self.model.specification.kind.ranked:
            for ranker in self.rankers:
                query = ranker.query(Visitor(None), False)
                query.reasons(exact_shortlist(query, 1, None, NO_COLUMNS)[0])
                if ranker.name in self.indexes:
                    self.indexes[ranker.name].candidates(query)

    def answer(self, request: Request) -> Answer:
        """One visitor's list. One of whom nothing is known gets the best sellers.

        Raises:
            InputError: if the request is wrong in any other way.
        """
        plan = Plan(self, request)
        if request.row is None:
            return plan.answer(None)
        rows, key = self.model.rows, str(request.row)
        is_text = self.model.seen is None  # which has no best sellers
        (row,) = (rows.locate if is_text else rows.resolve)([key]).tolist()
        return plan.answer(row) if row >= 0 else plan.answer(None)._replace(is_row_unknown=True)


class Plan:
    """A request without its row, checked and turned into positions, to answer for any rows.

    Attributes:
        basket: the positions of its known columns.
        unknown_basket, unknown_allowed, unknown_excluded: the keys that the model lacks.
    """

    def __init__(self, recommender: Recommender, request: Request) -> None:
        self._request = request
        self._model = model = recommender.model
        self._ranker = rankers.choose(model, recommender.rankers, request.next)
        index = recommender.indexes.get(self._ranker.name)
        self._shortlist = functools.partial(indexed_shortlist, index) if index else exact_shortlist
        self._top = whole("--top", request.top, 1)
        self._candidate_count = diversity.candidate_count(self._top, request.diversity)

        keys, values = _read_basket(() if request.basket is None else request.basket)
        positions, self.unknown_basket = self._find(keys)
        is_held = (positions >= 0) & (values > 0)
        self.basket, self._values = positions[is_held], values[is_held]

        excluded, self.unknown_excluded = self._find(listed(request.exclude))
        self._excluded = excluded[excluded >= 0]
        conditions = read_conditions(request.where)
        self._allowed = recommender.matching(conditions) if conditions else None
        self.unknown_allowed: list[str] = []
        if request.allow is not None:
            allowed, self.unknown_allowed = self._find(listed(request.allow))
            mask = np.zeros(len(model.columns), bool)
            mask[allowed[allowed >= 0]] = True
            self._allowed = Allowed(mask & self._allowed.mask if self._allowed else mask)

    @property
    def allows_nothing(self) -> bool:
        """Whether the filters alone leave no column."""
        return bool(np.isinf(self._barriers()).all())

    def answer(self, row: int | None) -> Answer:
        """The list of the row at this position, or of no row."""
        query = self._query(row)
        best = self._shortlist(query, self._candidate_count, self._allowed, self._excluded)
        return self._listed(row, *best, query)

    def answers(self, rows: np.ndarray) -> Iterator[Answer]:
        """Yields the lists of many rows, in order. Without a basket they are exact, and batched."""
        if len(self.basket):
            yield from map(self.answer, rows.tolist())
            return
        barriers = self._barriers()
        for batch, scores in self._ranker.grids(rows, self._request.repeats):
            if barriers.any():
                scores += barriers
            best = best_of(np.arange(len(batch)), scores, self._candidate_count, None)
            starts = np.searchsorted(best.rows, np.arange(len(batch) + 1)).tolist()
            for index, row in enumerate(batch.tolist()):
                span = slice(starts[index], starts[index + 1])
                yield self._listed(row, best.columns[span], best.scores[span], None)

    def _query(self, row: int | None) -> Query:
        return self._ranker.query(Visitor(row, self.basket, self._values), self._request.repeats)

    def _barriers(self) -> np.ndarray:
        """`[columns]`: 0 for one that the filters allow, and else -inf."""
        barriers = np.zeros(len(self._model.columns), np.float32)
        if self._allowed:
            barriers[~self._allowed.mask] = -np.inf
        barriers[self._excluded] = -np.inf
        return barriers

    def _listed(
        self, row: int | None, columns: np.ndarray, scores: np.ndarray, query: Query | None
    ) -> Answer:
        """The answer that is picked from a visitor's best columns."""
        request, side = self._request, self._model.columns
        if request.diversity:
            picks = diversity.diverse_picks(side, columns, scores, self._top, request.diversity)
            columns, scores = columns[picks], scores[picks]
        because = None
        if request.explain:
            because = [*map(reasons.in_words, (query or self._query(row)).reasons(columns))]
        positions = columns.tolist()
        return Answer(
            columns=[side.keys[position] for position in positions],
            scores=self._model.specification.in_units(scores).tolist(),
            names=[side.names[position] for position in positions] if side.names else None,
            because=because,
            is_row_unknown=False,
            is_best_sellers=row is None and not len(self.basket),
            unknown_basket=self.unknown_basket,
            unknown_allowed=self.unknown_allowed,
            unknown_excluded=self.unknown_excluded,
        )

    def _find(self, keys: list[str]) -> tuple[np.ndarray, list[str]]:
        """The columns' positions, with -1 for an unknown one, and the unknown keys."""
        if not keys:
            return NO_COLUMNS, []
        positions = self._model.columns.resolve(keys)
        pairs = zip(keys, positions.tolist(), strict=True)
        return positions, [str(key) for key, position in pairs if position < 0]


def _matching(filters: Filters, conditions: Conditions) -> Allowed:
    return Allowed(filters.mask(conditions))


def _read_basket(basket: Basket) -> tuple[list[str], np.ndarray]:
    """Its keys and their values."""
    if not hasattr(basket, "items"):
        keys = listed(basket)
        return keys, np.ones(len(keys), np.float32)
    amounts = dict(basket.items())  # of a mapping, or of a pandas Series
    for value in amounts.values():
        if not (isinstance(value, numbers.Real) and 0 <= float(value) < _LARGEST_VALUE):
            raise InputError("A basket's values are counts: give finite numbers of 0 or more.")
    return listed(amounts), np.array(list(amounts.values()), np.float32)
