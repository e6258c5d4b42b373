"""The SavedModel's signatures that rank columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model import ops
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.model.serving.lookup import TOP, Lookup, Outputs, signature, strings, without_cells
from trainer.model.serving.tokens import true_indices
from trainer.recommend import baskets
from trainer.recommend.graph import barriers, listed_columns, number_baskets
from trainer.recommend.order.signature import NextRanking
from trainer.recommend.order.stored import Transitions, is_of_sequences
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.past import Past
from trainer.recommend.signals.scorer import BlendedScorer
from trainer.recommend.signals.stored import Links

# It is no input, or one request's answer would depend on the others in Serving's batch.
_PADDED_WIDTH = 100
# It sorts last, and unlike -inf it is valid in JSON.
_PADDING_SCORE = np.finfo(np.float32).min


def ranking_signatures(model: Factorization, lookup: Lookup) -> dict[str, Any]:
    """Makes `recommend`, and those of its variants that the model's kind of data allows."""
    if model.specification.kind.ranked:
        lookup.add_table("baskets.turn", baskets.taste_map(model))
        lookup.add_table("baskets.demand", baskets.demand_of(model))
    of_horizon = _Ranking(model, lookup)
    of_next = NextRanking(model, lookup) if model.part(Transitions) else None
    graph = of_next if of_next and is_of_sequences(model) else of_horizon

    signatures = {"recommend": signature(graph.recommend, strings("rows"), TOP)}
    if not model.specification.kind.symmetric:
        width = min(_PADDED_WIDTH, len(model.columns))
        signatures["recommend_padded"] = signature(
            lambda rows: _padded(signatures["recommend"], rows, width), strings("rows")
        )
    if model.specification.kind.ranked:
        signatures["recommend_basket"] = signature(
            graph.recommend_basket,
            strings("keys"),
            tf.TensorSpec([None], tf.float32, "values"),
            tf.TensorSpec([None], tf.int32, "baskets"),
            strings("exclude"),
            TOP,
        )
    if of_next:
        signatures["recommend_next"] = signature(
            of_next.recommend_next,
            strings("keys"),
            tf.TensorSpec([None], tf.int32, "baskets"),
            tf.TensorSpec([None], tf.int32, "visits_ago"),
            strings("exclude"),
            TOP,
        )
    if blend_of(model).half_life:
        signatures["recommend_repeats"] = signature(
            of_horizon.recommend_repeats, strings("rows"), TOP
        )
    return signatures


class _Ranking:
    """Does for tensors what `ranking` and `recommendations` do for arrays."""

    def __init__(self, model: Factorization, lookup: Lookup) -> None:
        lookup.add_stored("seen.", "past.", "links.")
        self._model = model
        self._lookup = lookup

    def recommend(self, rows: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best columns that each row does not have."""
        queries, positions = self._lookup.find_known("rows", rows)
        if self._model.seen is None:
            return self._best(queries, self._grid(positions).score, top)
        past = self._past(positions).without_repeats()
        scores = self._scores(self._grid(positions), past)
        return self._best(queries, _without_past(scores, past), top)

    def recommend_repeats(self, rows: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best columns for each row, its own among them."""
        queries, positions = self._lookup.find_known("rows", rows)
        scores = self._scores(self._grid(positions), self._past(positions))
        return self._best(queries, scores, top)

    def recommend_basket(
        self,
        keys: tf.Tensor,
        values: tf.Tensor,
        basket_ids: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        """The best columns for baskets. Basket `basket_ids[i]` holds `values[i]` of `keys[i]`."""
        lookup = self._lookup
        columns = lookup.encode("columns")
        queries, owners = number_baskets(basket_ids)
        past = self._basket_past(tf.size(queries), owners, keys, values)

        rows = baskets.encode_baskets(past, columns.factors, lookup.table("baskets.turn"))
        parameters = {**columns.parameters, "demand": lookup.table("baskets.demand")}
        scorer = BlendedScorer(weights=blend_of(self._model).baskets)
        cells = scorer.grid(rows, Encoded(columns.factors, parameters), {})
        scores = _without_past(self._scores(cells, past), past)
        scores += barriers(lookup, exclude, len(self._model.columns))
        return lookup.best("columns", queries, scores, top)

    def _basket_past(
        self, count: tf.Tensor, owners: tf.Tensor, keys: tf.Tensor, values: tf.Tensor
    ) -> Past:
        """Leaves out unknown keys and unusable values, and sums what a basket holds twice."""
        width = len(self._model.columns)
        positions = self._lookup.find("columns", keys)
        is_usable = (positions >= 0) & (values > 0) & (values < np.inf)
        usable = true_indices(is_usable)
        codes, places = tf.unique(tf.gather(owners * width + positions, usable))
        sums = ops.sums_by(tf.gather(values, usable), places, tf.size(codes))
        return baskets.basket_past(count, codes // width, codes % width, sums)

    def _grid(self, positions: tf.Tensor) -> Cells:
        """The cells of these rows with every column."""
        rows, columns = self._lookup.encode_grid(positions)
        return self._model.scorer.grid(rows, columns, self._model.specification.likelihood.shared)

    def _past(self, positions: tf.Tensor) -> Past:
        """Does what `past_of` does."""
        lookup = self._lookup
        owners, columns, places = listed_columns(lookup, "seen", positions)
        stored = lookup.tables_under("past.")
        values = {name: tf.gather(table, places) for name, table in stored.items()}
        return Past(tf.size(positions), owners, columns, values)

    def _scores(self, cells: Cells, past: Past) -> tf.Tensor:
        """The `[rows, columns]` scores of a grid whose rows have had this `past`."""
        if not isinstance(cells.scorer, BlendedScorer):
            return cells.score
        links = {
            name: Links(**self._lookup.tables_under(f"links.{name}."))
            for name in blend_of(self._model).reach
        }
        return cells.paired(past.signals(links, cells.products.shape[1])).score

    def _best(self, queries: tf.Tensor, scores: tf.Tensor, top: tf.Tensor) -> Outputs:
        best = self._lookup.best("columns", queries, scores, top)
        return best | {"scores": self._model.specification.in_units(best["scores"])}


def _padded(recommend: Callable[..., Outputs], rows: tf.Tensor, width: int) -> Outputs:
    """The lists that `recommend` gives `[n]` rows: `[n, width]` keys and scores, `[n]` lengths."""
    flat = recommend(rows, tf.constant(width))
    queries = tf.cast(flat["queries"], tf.int32)
    lengths = tf.math.unsorted_segment_sum(tf.ones_like(queries), queries, tf.size(rows))
    starts = tf.cumsum(lengths, exclusive=True)
    ranks = tf.range(width)
    # The padding is appended to the flat lists, and so lies at their former length.
    places = tf.where(ranks < lengths[:, None], starts[:, None] + ranks, tf.size(queries))
    return {
        "keys": tf.gather(tf.concat([flat["keys"], [""]], 0), places),
        "scores": tf.gather(tf.concat([flat["scores"], [_PADDING_SCORE]], 0), places),
        "lengths": lengths,
    }


def _without_past(scores: tf.Tensor, past: Past) -> tf.Tensor:
    return without_cells(scores, tf.stack([past.owners, past.columns], axis=1))
