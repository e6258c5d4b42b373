"""The SavedModel's ranking of the next event. It does for tensors what `ranker` does."""

import functools

import numpy as np
import tensorflow as tf

from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup, Outputs, without_cells
from trainer.model.serving.tokens import true_indices
from trainer.recommend.graph import barriers, listed_columns, number_baskets
from trainer.recommend.order.context import LONGEST, Context
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.stored import learned_by
from trainer.recommend.signals.stored import Links

_SITUATIONS = ("basket", "visit", "row")


class NextRanking:
    """The functions behind the signatures. The graph must have the table `baskets.demand`.

    `recommend` and `recommend_basket` are for a model of sequences, which always ranks the next.
    """

    def __init__(self, model: Factorization, lookup: Lookup) -> None:
        lookup.add_stored("next.", "latest.", "seen.")
        self._model = model
        self._lookup = lookup
        _, self._blend = learned_by(model)

    def recommend(self, rows: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best next columns of each row."""
        lookup = self._lookup
        queries, positions = lookup.find_known("rows", rows)
        owners, columns, _ = listed_columns(lookup, "latest", positions)
        visits_ago = tf.ones_like(owners, tf.int32)
        scores = self._visitors_scores(tf.size(queries), owners, columns, visits_ago)
        if not self._blend.repeats:
            owners, columns, _ = listed_columns(lookup, "seen", positions)
            scores = without_cells(scores, tf.stack([owners, columns], axis=1))
        return lookup.best("columns", queries, scores, top)

    def recommend_basket(
        self,
        keys: tf.Tensor,
        values: tf.Tensor,
        basket_ids: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        """The best next columns of baskets. A value only says whether its key counts."""
        is_usable = (values > 0) & (values < np.inf)
        columns = tf.where(is_usable, self._lookup.find("columns", keys), -1)
        return self._best(columns, basket_ids, tf.zeros_like(basket_ids), exclude, top)

    def recommend_next(
        self,
        keys: tf.Tensor,
        basket_ids: tf.Tensor,
        visits_ago: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        """The best next columns. Visitor `basket_ids[i]` had `keys[i]`, `visits_ago[i]` visits ago.

        Each visitor's keys are oldest first.
        """
        return self._best(self._lookup.find("columns", keys), basket_ids, visits_ago, exclude, top)

    def _best(
        self,
        columns: tf.Tensor,
        basket_ids: tf.Tensor,
        visits_ago: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        """`recommend_next` for the keys' positions, of which -1 is left out."""
        queries, owners = number_baskets(basket_ids)
        known = true_indices(columns >= 0)
        known = tf.gather(known, tf.argsort(tf.gather(owners, known), stable=True))
        owners, columns, visits_ago = (tf.gather(x, known) for x in (owners, columns, visits_ago))
        scores = self._visitors_scores(tf.size(queries), owners, columns, visits_ago)

        cells = tf.stack([owners, columns], axis=1)
        if not self._blend.repeats:
            scores = without_cells(scores, cells)
        elif not self._blend.repeats_in_visit:
            scores = without_cells(scores, tf.gather(cells, true_indices(visits_ago == 0)))
        scores += barriers(self._lookup, exclude, len(self._model.columns))
        return self._lookup.best("columns", queries, scores, top)

    def _visitors_scores(
        self, count: tf.Tensor, owners: tf.Tensor, columns: tf.Tensor, visits_ago: tf.Tensor
    ) -> tf.Tensor:
        """`[count, columns]`, from `[n]` events in the order of their owners, each oldest first."""
        lasts = tf.searchsorted(owners, owners, "right") - 1
        ages = tf.cast(lasts - tf.range(tf.size(owners)), tf.float32)
        in_last_visit = (visits_ago == tf.gather(visits_ago, lasts)) & (ages < LONGEST)
        context = Context.of_ages(count, owners, columns, ages, tf.cast(in_last_visit, tf.float32))

        in_basket = tf.cast(visits_ago == 0, tf.float32)
        sizes = ops.sums_by(tf.ones_like(in_basket), owners, count)
        basket_sizes = ops.sums_by(in_basket, owners, count)
        situations = tf.where(basket_sizes == sizes, 0, tf.where(basket_sizes > 0, 1, 2))
        scores = _scores(self._model, self._lookup, context, situations)
        return tf.where(sizes[:, None] > 0, scores, self._lookup.table("baskets.demand"))


def _scores(
    model: Factorization, lookup: Lookup, context: Context, situations: tf.Tensor
) -> tf.Tensor:
    """`[visitors, columns]`, with the weights of each visitor's index in `_SITUATIONS`."""
    transitions, blend = learned_by(model)
    shape = context.count, len(model.columns)

    names = list(blend.weights["row"])
    table = [[[blend.weights[kind].get(name, 0.0)] for kind in _SITUATIONS] for name in names]
    by_visitor = tf.gather(tf.constant(table, tf.float32), situations, axis=1)
    weights = dict(zip(names, tf.unstack(by_visitor, len(names)), strict=True))
    weighed = functools.cache(context.weighed)

    direction = context.direction(lookup.table("next.sources"))
    scores = ops.all_products(weights[MATCH] * direction, lookup.table("next.targets"))
    for name, level in lookup.tables_under("next.levels.").items():
        scores += weights[name] * level
    for name in filter(weights.__contains__, SIGNALS):
        weighing, kind, squash = SIGNALS[name]
        if kind == SAME:
            sums = ops.spread(context.owners, context.columns, context.weights[weighing], shape)
        elif kind in transitions.links:
            links = Links(**lookup.tables_under(f"next.links.{kind}."))
            sums = ops.sparse_product(*weighed(weighing), links, shape)
        else:
            continue
        scores += weights[name] * squash(sums)
    return scores
