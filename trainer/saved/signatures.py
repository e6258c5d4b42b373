"""The TensorFlow graph of a saved model. It uses core operations only, so any server runs it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.saved import key_table, layout
from trainer.saved.factors import Factors

Outputs = dict[str, tf.Tensor]

_IN_GRAPH = ("vectors", "norms", "factors", "biases", "starts", "columns")


def _strings(name: str) -> tf.TensorSpec:
    return tf.TensorSpec([None], tf.string, name)


def _function(method: Callable[..., Any], *inputs: tf.TensorSpec) -> Any:
    # AutoGraph has nothing to convert here, and would double the time that saving takes.
    return tf.function(method, input_signature=inputs, autograph=False)


class _Vocabulary(tf.Module):
    def __init__(self, keys: Sequence[str], rules: layout.WordRules | None) -> None:
        super().__init__()
        self.keys = tf.Variable(key_table.encode(keys), trainable=False)
        self.positions = key_table.build(keys, rules)


class Lookup(tf.Module):
    """The object that `tf.saved_model.load` gives back. docs/saved-model.md lists its signatures.

    Tables are read whole with `value()` and then gathered. That copies nothing, whereas one
    gather on the variable itself makes every later read of it a copy.
    """

    def __init__(self, factors: Factors, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._rules = layout.word_rules(factors.description)
        self._centre, self._unit = layout.score_units(factors.description)
        with tf.device("CPU"):
            self.tables: dict[str, tf.Variable] = {}
            made: dict[int, tf.Variable] = {}
            for name, array in arrays.items():
                if name.partition(".")[2] in _IN_GRAPH:
                    if id(array) not in made:
                        made[id(array)] = tf.Variable(array, trainable=False, name=name)
                    self.tables[name] = made[id(array)]
            rows = _Vocabulary(factors.rows.keys, self._rules)
            same = list(factors.rows.keys) == list(factors.columns.keys)
            columns = rows if same else _Vocabulary(factors.columns.keys, self._rules)
            self.vocabularies = {"rows": rows, "columns": columns}
        self.__call__ = _function(self._row_vectors, tf.TensorSpec(None, tf.string, "keys"))

    def named_signatures(self) -> dict[str, Any]:
        """What to pass to `tf.saved_model.save`."""
        keys, rows, top = _strings("keys"), _strings("rows"), tf.TensorSpec([], tf.int32, "top")
        signatures = {
            "serving_default": _function(lambda keys: {"vectors": self._row_vectors(keys)}, keys),
            "column_vectors": _function(self._column_vectors, keys),
            "known": _function(self._known, keys),
            "neighbours": _function(lambda keys, top: self._nearest("rows", keys, top), keys, top),
            "column_neighbours": _function(
                lambda keys, top: self._nearest("columns", keys, top), keys, top
            ),
            "score": _function(self._score, rows, _strings("columns")),
            "recommend": _function(self._recommend, rows, top),
        }
        if self._rules:
            signatures["sentences"] = _function(self._sentences, _strings("sentences"))
        return signatures

    def _find(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        return key_table.find(self.vocabularies[side].positions, keys, self._rules)

    def _take(self, name: str, positions: tf.Tensor) -> tf.Tensor:
        """Rows of a table; row 0 for a position of -1."""
        return tf.gather(self.tables[name].value(), tf.maximum(positions, 0))

    def _vectors(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        positions = self._find(side, keys)
        vectors = self._take(f"{side}.vectors", positions)
        return tf.where(tf.expand_dims(positions >= 0, -1), vectors, 0.0)

    def _row_vectors(self, keys: tf.Tensor) -> tf.Tensor:
        return self._vectors("rows", keys)

    def _column_vectors(self, keys: tf.Tensor) -> Outputs:
        return {"vectors": self._vectors("columns", keys)}

    def _known(self, keys: tf.Tensor) -> Outputs:
        return {"row": self._find("rows", keys) >= 0, "column": self._find("columns", keys) >= 0}

    def _known_queries(self, side: str, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Which of the keys are known, and the positions of those."""
        positions = self._find(side, keys)
        queries = tf.reshape(tf.where(positions >= 0), [-1])
        return queries, tf.gather(positions, queries)

    def _nearest(self, side: str, keys: tf.Tensor, top: tf.Tensor) -> Outputs:
        queries, positions = self._known_queries(side, keys)
        lengths = tf.expand_dims(self._take(f"{side}.norms", positions), 1)
        units = self._take(f"{side}.vectors", positions) / lengths
        products = tf.matmul(units, self.tables[f"{side}.vectors"].value(), transpose_b=True)
        cosines = products / self.tables[f"{side}.norms"].value()
        itself = tf.stack([tf.range(tf.size(positions, tf.int64)), positions], axis=1)
        return self._best(side, queries, _without(cosines, itself), top)

    def _score(self, rows: tf.Tensor, columns: tf.Tensor) -> Outputs:
        i, j = self._find("rows", rows), self._find("columns", columns)
        products = self._take("rows.factors", i) * self._take("columns.factors", j)
        biases = self._take("rows.biases", i) + self._take("columns.biases", j)
        scores = self._centre + self._unit * (tf.reduce_sum(products, -1) + biases)
        return {"scores": tf.where(tf.minimum(i, j) >= 0, scores, np.nan)}

    def _recommend(self, rows: tf.Tensor, top: tf.Tensor) -> Outputs:
        queries, positions = self._known_queries("rows", rows)
        theta, beta = self._take("rows.factors", positions), self.tables["columns.factors"].value()
        scores = tf.matmul(theta, beta, transpose_b=True) + self.tables["columns.biases"].value()
        scores += tf.expand_dims(self._take("rows.biases", positions), 1)
        if "seen.starts" in self.tables:
            splits, places = tf.raw_ops.RaggedRange(
                starts=self._take("seen.starts", positions),
                limits=self._take("seen.starts", positions + 1),
                deltas=tf.constant(1, tf.int64),
            )
            owners = tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1
            seen = tf.cast(self._take("seen.columns", places), tf.int64)
            scores = _without(scores, tf.stack([owners, seen], axis=1))
        best = self._best("columns", queries, scores, top)
        return best | {"scores": self._centre + self._unit * best["scores"]}

    def _best(self, side: str, queries: tf.Tensor, scores: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best of `[queries, n]` scores as flat lists, which need no padding."""
        best, positions = tf.math.top_k(scores, tf.clip_by_value(top, 0, tf.shape(scores)[1]))
        kept = tf.where(best > -np.inf)
        keys = self.vocabularies[side].keys.value()
        return {
            "queries": tf.gather(queries, tf.gather(kept, 0, axis=1)),
            "keys": tf.gather(keys, tf.gather_nd(positions, kept)),
            "scores": tf.gather_nd(best, kept),
        }

    def _sentences(self, sentences: tf.Tensor) -> Outputs:
        assert self._rules is not None
        words, owners = key_table.split(sentences, self._rules)
        known, positions = self._known_queries("rows", words)
        owners = tf.gather(owners, known)
        vectors = tf.sparse.segment_sqrt_n(
            self.tables["rows.vectors"].value(), positions, owners, num_segments=tf.size(sentences)
        )
        return {"vectors": vectors}


def _without(scores: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(scores, cells, tf.fill(tf.shape(cells)[:1], -np.inf))
