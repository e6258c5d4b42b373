"""The SavedModel's signature `recommend_next`. It does for tensors what `ranker` does."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import TOP, Lookup, Outputs, signature, strings, without_cells
from trainer.recommend.order.context import LONGEST, Context
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.stored import learned_by
from trainer.recommend.signals.stored import Links

_SITUATIONS = ("basket", "visit", "row")


def next_signature(model: Factorization, lookup: Lookup) -> Any:
    """Makes the signature. The graph must have the table `baskets.demand` already."""
    lookup.add_stored("next.")
    return signature(
        functools.partial(_recommend_next, model, lookup),
        strings("keys"),
        tf.TensorSpec([None], tf.int32, "baskets"),
        tf.TensorSpec([None], tf.bool, "earlier"),
        strings("exclude"),
        TOP,
    )


def _recommend_next(
    model: Factorization,
    lookup: Lookup,
    keys: tf.Tensor,
    basket_ids: tf.Tensor,
    earlier: tf.Tensor,
    exclude: tf.Tensor,
    top: tf.Tensor,
) -> Outputs:
    """The best next columns. Visitor `basket_ids[i]` had `keys[i]`, before this visit if `earlier`.

    Each visitor's keys are oldest first.
    """
    _, blend = learned_by(model)
    queries, owners = tf.unique(tf.cast(basket_ids, tf.int64), tf.int64)
    queries = tf.pad(queries, [[0, tf.maximum(1 - tf.size(queries), 0)]])  # no keys: basket 0
    count = tf.size(queries)
    known, columns = lookup.find_known("columns", keys)
    order = tf.argsort(tf.gather(owners, known), stable=True)
    owners, earlier = (tf.gather(values, tf.gather(known, order)) for values in (owners, earlier))
    columns = tf.gather(columns, order)

    in_visit = tf.cast(~earlier, tf.float32)
    sizes = ops.sums_by(tf.ones_like(in_visit), owners, count)
    visit_sizes = ops.sums_by(in_visit, owners, count)
    ends = tf.searchsorted(owners, owners, "right")
    ages = tf.cast(ends - 1 - tf.range(tf.size(owners)), tf.float32)
    is_within = tf.cast(ages < LONGEST, tf.float32)
    context = Context.of_ages(count, owners, columns, ages, in_visit * is_within)

    situations = tf.where(visit_sizes == sizes, 0, tf.where(visit_sizes > 0, 1, 2))
    scores = _scores(model, lookup, context, situations)
    scores = tf.where(sizes[:, None] > 0, scores, lookup.table("baskets.demand"))

    cells = tf.stack([owners, columns], axis=1)
    if not blend.repeats:
        scores = without_cells(scores, cells)
    elif not blend.repeats_in_visit:
        scores = without_cells(scores, tf.gather(cells, ops.nonzero(in_visit)))
    _, excluded = lookup.find_known("columns", exclude)
    barriers = tf.fill(tf.shape(excluded), -np.inf)
    scores += tf.scatter_nd(excluded[:, None], barriers, [len(model.columns)])
    return lookup.best("columns", queries, scores, top)


def _scores(
    model: Factorization, lookup: Lookup, context: Context, situations: tf.Tensor
) -> tf.Tensor:
    """`[visitors, columns]`, with the weights of each visitor's index in `_SITUATIONS`."""
    transitions, blend = learned_by(model)
    shape = context.count, len(model.columns)

    def weight(name: str) -> tf.Tensor:
        by_situation = [[blend.weights[situation].get(name, 0.0)] for situation in _SITUATIONS]
        return tf.gather(tf.constant(by_situation, tf.float32), situations)

    direction = context.direction(lookup.table("next.sources"))
    scores = ops.all_products(weight(MATCH) * direction, lookup.table("next.targets"))
    for name, level in lookup.tables_under("next.levels.").items():
        scores += weight(name) * level
    for name in filter(blend.weights["row"].__contains__, SIGNALS):
        weighing, kind, squash = SIGNALS[name]
        if kind == SAME:
            sums = ops.spread(context.owners, context.columns, context.weights[weighing], shape)
        elif kind in transitions.links:
            links = Links(**lookup.tables_under(f"next.links.{kind}."))
            sums = ops.sparse_product(*context.weighed(weighing), links, shape)
        else:
            continue
        scores += weight(name) * squash(sums)
    return scores
