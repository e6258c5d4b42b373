"""Ranks columns by how likely each is to be one visitor's very next event."""

import functools
import logging
from collections.abc import Mapping

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.record import Record
from trainer.recommend import baskets
from trainer.recommend.order import visitors
from trainer.recommend.order.context import Context
from trainer.recommend.order.reasons import LevelReasons, trace_reasons
from trainer.recommend.order.sequences import Sequences
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.stored import LatestColumns, learned_by
from trainer.recommend.ranker import NO_COLUMNS, Query, Ranker, Visitor
from trainer.recommend.reasons import Reasons
from trainer.recommend.signals.leads import Leads

# The level, and the kind of visitor, by which one without any event gets the best sellers.
_SELLERS = "sellers"

logger = logging.getLogger(__name__)


class NextRanker(Ranker):
    """Ranks for a row, for a basket, or for a row in the middle of a visit.

    Attributes:
        transitions, blend: the model's.
        weights: the blend's, and those for a visitor of whom nothing is known.
        levels: for each kind of visitor, the `[columns]` part of the score that all of them share.
    """

    name = "next"

    def __init__(self, model: Factorization) -> None:
        super().__init__(model)
        self.transitions, self.blend = learned_by(model)
        self.weights = self.blend.weights | {_SELLERS: {_SELLERS: 1.0}}
        self.levels = self.transitions.level_scores(self.blend.weights)
        self.levels[_SELLERS] = baskets.demand_of(model)

    @property
    def knows_order(self) -> bool:
        """Whether the order of the rows' events is at hand. A log's is in `MODEL.data`."""
        return bool(self.model.part(LatestColumns) or self.model.part_at_hand(Record))

    def query(self, visitor: Visitor, repeats: bool) -> Query:
        row, basket = visitor.row, visitor.basket
        seen = NO_COLUMNS if row is None else self.model.seen_columns(row)
        if row is None or not len(seen):
            context = visitors.basket_context(basket)
            situation = "basket" if len(basket) else _SELLERS
        else:
            context = visitors.row_context(self._past_of(row), basket)
            situation = "visit" if len(basket) else "row"

        left_out = NO_COLUMNS if self.blend.repeats_in_visit else basket
        if not (self.blend.repeats or repeats):
            left_out = np.concatenate([seen, basket])
        return _NextQuery(self, context, situation, left_out)

    def points(self, columns: slice) -> np.ndarray:
        levels = [level[columns] for level in self.levels.values()]
        return np.column_stack([self.transitions.targets[columns], *levels])

    @functools.cached_property
    def level_reasons(self) -> LevelReasons:
        """What explains the `levels`."""
        return LevelReasons(self.model, self.transitions)

    def _past_of(self, row: int) -> Sequences:
        if latest := self.model.part(LatestColumns):
            return Sequences.of_visit(latest.of_row(row))
        if self._history is None:
            return visitors.rough_past(self.model, row)
        return visitors.stored_past(self._history, row, self.blend.line_order)

    @functools.cached_property
    def _history(self) -> np.ndarray | None:
        if self.knows_order:
            return self.model.history
        logger.warning(
            "The order of a row's events is in the model's .data folder, which is not there. Rows "
            "are ranked by the columns that they have had; give the latest as a basket."
        )
        return None


class _NextQuery(Query):
    """The scores of one context, with the weights of one kind of visitor."""

    def __init__(
        self, ranker: NextRanker, context: Context, situation: str, left_out: np.ndarray
    ) -> None:
        self.left_out = left_out
        self._ranker = ranker
        self._context = context
        self._situation = situation
        self._weights: Mapping[str, float] = ranker.weights[situation]

        transitions = ranker.transitions
        direction = context.direction(transitions.sources)[0]
        self._direction = np.float32(self._weights.get(MATCH, 0)) * direction
        self._leads = {}
        self._own, places = np.unique_inverse(context.columns)
        self._own_gains = np.zeros(len(self._own), np.float32)
        for name in filter(self._weights.__contains__, SIGNALS):
            weighing, kind, squash = SIGNALS[name]
            if kind == SAME:
                sums = np.bincount(places, context.weights[weighing], len(self._own))
                self._own_gains += self._weights[name] * squash(sums)
            elif kind in transitions.links:
                _, columns, weights = context.weighed(weighing)
                self._leads[name] = Leads(transitions.links[kind], columns, weights)

    def scores(self, columns: np.ndarray | None = None) -> np.ndarray:
        targets, levels = self._ranker.transitions.targets, self._ranker.levels[self._situation]
        picked = slice(None) if columns is None else columns
        scores = targets[picked] @ self._direction
        scores += levels[picked]
        for gains in self._link_gains(columns).values():
            scores += gains
        scores += self._repeat_gains()[picked]
        return scores

    def reasons(self, columns: np.ndarray) -> list[Reasons]:
        if self._situation == _SELLERS:
            sellers = self._ranker.levels[_SELLERS]
            return [{"popular": gain} for gain in (sellers[columns] - sellers.mean()).tolist()]
        distinct, order = np.unique_inverse(columns)
        gains = {name: gain[order] for name, gain in self._link_gains(distinct).items()}
        gains[SAME] = self._repeat_gains()[columns]
        gains[MATCH] = self._ranker.transitions.targets[columns] @ self._direction
        of_levels = [self._ranker.level_reasons.of(column, self._weights) for column in columns]
        of_events = trace_reasons(self._ranker.model, self._context, columns, gains)
        return list(map(_added, of_levels, of_events))

    def linked(self) -> np.ndarray:
        return np.concatenate([self._own, *(leads.targets for leads in self._leads.values())])

    def directions(self) -> np.ndarray:
        is_own_level = [name == self._situation for name in self._ranker.levels]
        return np.append(self._direction, is_own_level)[None]

    def _link_gains(self, columns: np.ndarray | None) -> dict[str, np.ndarray]:
        """What each signal of links adds to the scores of some sorted columns, or of all."""
        width = len(self._ranker.model.columns)
        gains = {}
        for name, leads in self._leads.items():
            gains[name] = SIGNALS[name].squash(leads.sums(columns, width))
            gains[name] *= self._weights[name]
        return gains

    def _repeat_gains(self) -> np.ndarray:
        """`[all columns]`: what having had each adds to its score."""
        gains = np.zeros(len(self._ranker.model.columns), np.float32)
        gains[self._own] = self._own_gains
        return gains


def _added(first: Reasons, second: Reasons) -> Reasons:
    """The sum of two sets of reasons, without those that come to nothing."""
    sums = {text: first.get(text, 0) + second.get(text, 0) for text in first | second}
    return {text: amount for text, amount in sums.items() if amount}
