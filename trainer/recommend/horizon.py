"""Ranks columns by what a visitor will have within the model's horizon: μ, or the blend."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization, listed_cells
from trainer.model.scorer import Cells, NamedParameters, Scorer
from trainer.recommend import baskets
from trainer.recommend.ranker import NO_COLUMNS, Query, Ranker, Visitor
from trainer.recommend.reasons import Reasons, all_reasons, average_column
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.leads import Leads
from trainer.recommend.signals.past import REPEAT_SIGNALS, Past
from trainer.recommend.signals.scorer import BlendedScorer, all_scores, unseen_scores
from trainer.recommend.signals.stored import links_of, past_values

# The basket's share in the score of a known row that brings one. It is not tuned.
_BASKET_SHARE = 0.5
# The direction for sold columns lowers new ones by this much, and the reverse. It is beyond the
# range of scores, so that a search finds only the columns that its direction holds for.
_GROUP_GAP = 30.0
# Gathering a column's factors costs about this many times what reading them in order does.
_COST_OF_GATHERING = 4
_NO_PAST = Past(1, NO_COLUMNS, NO_COLUMNS, {})


class HorizonRanker(Ranker):
    """Ranks for a row, for a basket, or for the two together.

    Attributes:
        columns: all the columns' factors and parameters.
        links: the model's, by their kind.
    """

    name = "horizon"

    def __init__(self, model: Factorization) -> None:
        super().__init__(model)
        self.columns = model.columns.encode(slice(None))
        self.links = links_of(model)
        self._basket_scorer = BlendedScorer(weights=blend_of(model).baskets)
        if model.specification.kind.ranked:
            parameters = {**self.columns.parameters, "demand": baskets.demand_of(model)}
            self.columns = Encoded(self.columns.factors, parameters)

    def query(self, visitor: Visitor, repeats: bool) -> Query:
        if visitor.row is None:
            return self._basket_query(visitor)
        of_row = self._row_query(visitor.row, repeats)
        return _MidVisit(of_row, self._basket_query(visitor)) if len(visitor.basket) else of_row

    def points(self, columns: slice) -> np.ndarray:
        parameters = [values[columns] for values in self.columns.parameters.values()]
        return np.column_stack([self.columns.factors[columns], *parameters])

    def grids(self, rows: np.ndarray, repeats: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        seen = None if repeats else self.model.seen
        for batch, scores in (unseen_scores if seen else all_scores)(self.model, rows):
            if seen:
                scores[listed_cells(seen, batch)] = -np.inf
            yield batch, scores

    @functools.cached_property
    def average_column(self) -> dict[str, float]:
        """The parameters that reasons are measured against."""
        return average_column(self.model, self.columns.parameters)

    @functools.cached_property
    def _taste_map(self) -> np.ndarray:
        return baskets.taste_map(self.model)

    @functools.cached_property
    def _average_row(self) -> Encoded:
        rows = self.model.rows
        parameters = {name: values.mean() for name, values in rows.parameters.items()}
        return Encoded(rows.factors.mean(axis=0, dtype=float).astype(np.float32), parameters)

    def _row_query(self, row: int, repeats: bool) -> "_Blended":
        model = self.model
        past = _NO_PAST
        if model.seen is not None:
            span = model.seen_span(row)  # `past_of` would unmap a large array
            columns = model.seen_columns(row)
            values = {name: array[span] for name, array in past_values(model).items()}
            past = Past(1, np.zeros(len(columns), int), columns, values)
        parameters = {name: values[row] for name, values in model.rows.parameters.items()}
        encoded = Encoded(model.rows.factors[row], parameters)
        if repeats:
            return _Blended(self, model.scorer, row, encoded, past, NO_COLUMNS)
        return _Blended(self, model.scorer, row, encoded, past.without_repeats(), past.columns)

    def _basket_query(self, visitor: Visitor) -> "_Blended":
        model = self.model
        if not (model.specification.kind.absent_is_zero or len(visitor.basket)):
            # Real values are no sales, so a stranger gets what suits the average row.
            return _Blended(self, model.scorer, None, self._average_row, _NO_PAST, NO_COLUMNS)
        model.specification.kind.require_counts("--basket")
        past = baskets.one_basket(visitor.basket, visitor.values)
        taste = past.parameters["weight"] @ self.columns.factors.take(past.columns, axis=0)
        encoded = Encoded(taste @ self._taste_map, {})
        return _Blended(self, self._basket_scorer, None, encoded, past, past.columns)


class _Blended(Query):
    """The scores of one row, or of one basket.

    Args:
        position: the row's, or `None` for a basket.
        row: its `[dim]` factors, and its parameters as scalars.
    """

    def __init__(
        self,
        ranker: HorizonRanker,
        scorer: Scorer,
        position: int | None,
        row: Encoded,
        past: Past,
        left_out: np.ndarray,
    ) -> None:
        self._ranker = ranker
        self._scorer = scorer
        self._position = position
        self._row = row
        self._past = past
        self.left_out = left_out
        links = ranker.links if isinstance(scorer, BlendedScorer) else {}
        self._leads = {
            kind: Leads(links[kind], past.columns, past.parameters["weight"]) for kind in links
        }

    def scores(self, columns: np.ndarray | None = None) -> np.ndarray:
        factors, parameters = self._ranker.columns.factors, self._ranker.columns.parameters
        if columns is None:
            products = factors @ self._row.factors
        elif _COST_OF_GATHERING * len(columns) > len(factors):
            products = (factors @ self._row.factors)[columns]
        else:
            products = factors.take(columns, axis=0) @ self._row.factors
        taken = parameters if columns is None else _Taken(parameters, columns)
        return self._cells(products, taken, self._signals(columns)).score

    def reasons(self, columns: np.ndarray) -> list[Reasons]:
        ranker = self._ranker
        products = ranker.columns.factors[columns].astype(float) @ self._row.factors
        parameters = {
            name: x[columns].astype(float) for name, x in ranker.columns.parameters.items()
        }
        signals = {name: signal.astype(float) for name, signal in self._signals(columns).items()}
        cells = self._cells(products, parameters, signals)
        return all_reasons(
            ranker.model, self._position, self._past, columns, cells, ranker.average_column
        )

    def linked(self) -> np.ndarray:
        return np.concatenate([self._past.columns, *(x.targets for x in self._leads.values())])

    def directions(self) -> np.ndarray:
        """The score is linear in a column's point, so a step along each axis gives its gradient.

        Sold and new columns have weights of their own, and so a direction each.
        """
        names = list(self._ranker.columns.parameters)
        # The first probe is the origin, the next a step in θ·β, and the rest one in each parameter.
        products, *steps = np.eye(1 + len(names), 2 + len(names), 1, np.float32)
        unlinked = dict.fromkeys(self._leads, 0.0)
        directions = []
        for is_new in (0.0, 1.0) if "new" in names else (0.0,):
            parameters = dict(zip(names, steps, strict=True)) | {"new": np.float32(is_new)}
            scores = self._cells(products, parameters, unlinked).score
            gradient = scores[1:] - scores[0]
            if "new" in names:
                gradient[1 + names.index("new")] = _GROUP_GAP if is_new else -_GROUP_GAP
            directions.append(np.concatenate([gradient[0] * self._row.factors, gradient[1:]]))
        return np.array(directions)

    def _signals(self, columns: np.ndarray | None) -> dict[str, np.ndarray]:
        """What `Past.signals` gives, for these columns or for all."""
        width = len(self._ranker.columns.factors)
        # Most processors take several times as long for `np.log1p`.
        signals = {kind: np.log(1 + x.sums(columns, width)) for kind, x in self._leads.items()}
        for name in REPEAT_SIGNALS:
            if name in self._past.parameters:
                signal = np.zeros(width, np.float32)
                signal[self._past.columns] = self._past.parameters[name]
                signals[name] = signal if columns is None else signal[columns]
        return signals

    def _cells(self, products: np.ndarray, column: NamedParameters, pair: NamedParameters) -> Cells:
        shared = self._ranker.model.specification.likelihood.shared
        return Cells(products, self._row.parameters, column, shared, self._scorer, pair)


class _MidVisit(Query):
    """A known row with a basket: a weighted mean of the two's scores, which are log rates."""

    def __init__(self, of_row: Query, of_basket: Query) -> None:
        self._row = of_row
        self._basket = of_basket
        self.left_out = np.concatenate([of_row.left_out, of_basket.left_out])

    def scores(self, columns: np.ndarray | None = None) -> np.ndarray:
        return _mixed(self._row.scores(columns), self._basket.scores(columns))

    def reasons(self, columns: np.ndarray) -> list[Reasons]:
        pairs = zip(self._row.reasons(columns), self._basket.reasons(columns), strict=True)
        return [
            {text: _mixed(row.get(text, 0), basket.get(text, 0)) for text in row | basket}
            for row, basket in pairs
        ]

    def linked(self) -> np.ndarray:
        return np.concatenate([self._row.linked(), self._basket.linked()])

    def directions(self) -> np.ndarray:
        return _mixed(self._row.directions(), self._basket.directions())


def _mixed(of_row: Any, of_basket: Any) -> Any:
    return (1 - _BASKET_SHARE) * of_row + _BASKET_SHARE * of_basket


class _Taken(dict[str, np.ndarray]):
    """Some columns' parameters, of which only those are gathered that a score reads."""

    def __init__(self, parameters: Mapping[str, np.ndarray], columns: np.ndarray) -> None:
        self._parameters = parameters
        self._columns = columns

    def __missing__(self, name: str) -> np.ndarray:
        self[name] = self._parameters[name].take(self._columns)
        return self[name]
