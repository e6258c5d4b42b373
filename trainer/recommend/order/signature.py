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
        tf.TensorSpec([None], tf.int32, "visits_ago"),
        strings("exclude"),
        TOP,
    )


def _recommend_next(
    model: Factorization,
    lookup: Lookup,
    keys: tf.Tensor,
    basket_ids: tf.Tensor,
    visits_ago: tf.Tensor,
    exclude: tf.Tensor,
    top: tf.Tensor,
) -> Outputs:
    """The best next columns. Visitor `basket_ids[i]` had `keys[i]`, `visits_ago[i]` visits ago.

    Each visitor's keys are oldest first.
    """
    _, blend = learned_by(model)
    queries, owners = tf.unique(tf.cast(basket_ids, tf.int64), tf.int64)
    queries = tf.pad(queries, [[0, tf.maximum(1 - tf.size(queries), 0)]])  # no keys: basket 0
    count = tf.size(queries)
    known, columns = lookup.find_known("columns", keys)
    order = tf.argsort(tf.gather(owners, known), stable=True)
    known, columns = tf.gather(known, order), tf.gather(columns, order)
    owners, visits_ago = tf.gather(owners, known), tf.gather(visits_ago, known)

    lasts = tf.searchsorted(owners, owners, "right") - 1
    ages = tf.cast(lasts - tf.range(tf.size(owners)), tf.float32)
    in_last_visit = (visits_ago == tf.gather(visits_ago, lasts)) & (ages < LONGEST)
    context = Context.of_ages(count, owners, columns, ages, tf.cast(in_last_visit, tf.float32))

    in_basket = tf.cast(visits_ago == 0, tf.float32)
    sizes = ops.sums_by(tf.ones_like(in_basket), owners, count)
    basket_sizes = ops.sums_by(in_basket, owners, count)
    situations = tf.where(basket_sizes == sizes, 0, tf.where(basket_sizes > 0, 1, 2))
    scores = _scores(model, lookup, context, situations)
    scores = tf.where(sizes[:, None] > 0, scores, lookup.table("baskets.demand"))

    cells = tf.stack([owners, columns], axis=1)
    if not blend.repeats:
        scores = without_cells(scores, cells)
    elif not blend.repeats_in_visit:
        scores = without_cells(scores, tf.gather(cells, ops.nonzero(in_basket)))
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
