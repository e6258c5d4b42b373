"""The SavedModel's signatures that rank columns."""

from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model import ops
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.model.serving.lookup import TOP, Lookup, Outputs, signature, strings, without_cells
from trainer.recommend import baskets
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.past import Links, Past
from trainer.recommend.signals.scorer import BlendedScorer


def ranking_signatures(model: Factorization, lookup: Lookup) -> dict[str, Any]:
    """`recommend`; for counts also `recommend_basket`, and for a log `recommend_repeats`."""
    graph = _Ranking(model, lookup)
    signatures = {"recommend": signature(graph.recommend, strings("rows"), TOP)}
    if model.specification.kind.ranked:
        lookup.add_table("baskets.turn", baskets.taste_map(model))
        lookup.add_table("baskets.demand", baskets.demand_of(model))
        signatures["recommend_basket"] = signature(
            graph.recommend_basket,
            strings("keys"),
            tf.TensorSpec([None], tf.float32, "values"),
            tf.TensorSpec([None], tf.int32, "baskets"),
            strings("exclude"),
            TOP,
        )
    if blend_of(model).half_life:
        signatures["recommend_repeats"] = signature(graph.recommend_repeats, strings("rows"), TOP)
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
        past = self._past(positions)
        # Its own columns are left out, so the signals of repeats need not be computed.
        weights = {name: x for name, x in past.numbers.items() if name == "weight"}
        past = Past(past.count, past.owners, past.columns, weights)
        return self._best(queries, _unseen(self._scores(self._grid(positions), past), past), top)

    def recommend_repeats(self, rows: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best columns for each row, its own among them."""
        queries, positions = self._lookup.find_known("rows", rows)
        return self._best(queries, self._scores(self._grid(positions), self._past(positions)), top)

    def recommend_basket(
        self,
        keys: tf.Tensor,
        values: tf.Tensor,
        numbers: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        """The best columns for baskets. Item `i` is `values[i]` of `keys[i]` in `numbers[i]`."""
        lookup = self._lookup
        columns = lookup.encode("columns")
        width = columns.factors.shape[0]
        queries, owners = tf.unique(tf.cast(numbers, tf.int64), tf.int64)
        queries = tf.pad(queries, [[0, tf.maximum(1 - tf.size(queries), 0)]])  # no keys: basket 0

        positions = lookup.find("columns", keys)
        kept = tf.reshape(tf.where((positions >= 0) & (values > 0) & (values < np.inf)), [-1])
        codes, places = tf.unique(tf.gather(owners * width + positions, kept))
        sums = ops.sums_by(tf.gather(values, kept), places, tf.size(codes))
        past = baskets.basket_past(tf.size(queries), codes // width, codes % width, sums)

        rows = baskets.basket_rows(past, columns.factors, lookup.table("baskets.turn"))
        demand = {"demand": lookup.table("baskets.demand")}
        scorer = BlendedScorer(weights=blend_of(self._model).baskets)
        cells = scorer.grid(rows, Encoded(columns.factors, {**columns.numbers, **demand}), {})
        scores = _unseen(self._scores(cells, past), past)

        _, barred = lookup.find_known("columns", exclude)
        scores += tf.scatter_nd(barred[:, None], tf.fill(tf.shape(barred), -np.inf), [width])
        return lookup.best("columns", queries, scores, top)

    def _grid(self, positions: tf.Tensor) -> Cells:
        sides = self._lookup.encode("rows", positions), self._lookup.encode("columns")
        return self._model.scorer.grid(*sides, self._model.specification.likelihood.shared)

    def _past(self, positions: tf.Tensor) -> Past:
        lookup = self._lookup
        owners, places = ops.spans(lookup.table("seen.starts"), positions)
        numbers = {name: tf.gather(x, places) for name, x in lookup.tables_under("past.").items()}
        columns = tf.cast(lookup.take("seen.columns", places), tf.int64)
        return Past(tf.size(positions), owners, columns, numbers)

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


def _unseen(scores: tf.Tensor, past: Past) -> tf.Tensor:
    return without_cells(scores, tf.stack([past.owners, past.columns], axis=1))
