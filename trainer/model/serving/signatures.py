"""The TensorFlow graph of a saved model. It uses core operations only, so any server runs it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model import alignment, ops
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells, Scorer
from trainer.model.serving import key_table
from trainer.reading.tokens import WordRules
from trainer.recommend import baskets
from trainer.recommend.signals.past import Links, Past
from trainer.text import graph as text_graph
from trainer.usage import graph as use_graph

Outputs = dict[str, tf.Tensor]

_OF_SIDES = ("vectors", "norms", "factors", "biases")
_WHOLE = ("seen", "past", "links", "baskets")


def _strings(name: str) -> tf.TensorSpec:
    return tf.TensorSpec([None], tf.string, name)


def _function(method: Callable[..., Any], *inputs: tf.TensorSpec) -> Any:
    # AutoGraph has nothing to convert here, and would double the time that saving takes.
    return tf.function(method, input_signature=inputs, autograph=False)


def _in_place(array: np.ndarray) -> Any:
    """A tensor in the array's own memory, if TensorFlow can use that."""
    if array.dtype == object or not alignment.is_aligned(array):
        return array
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


class _Vocabulary(tf.Module):
    def __init__(self, keys: Sequence[str], rules: WordRules | None) -> None:
        super().__init__()
        self.keys = tf.Variable(key_table.encode(keys), trainable=False)
        self.positions = key_table.build(keys, rules)


class Lookup(tf.Module):
    """The object that `tf.saved_model.load` gives back. docs/saved-model.md lists its signatures.

    Tables are read whole with `value()` and then gathered. That copies nothing, whereas one
    gather on the variable itself makes every later read of it a copy.
    """

    def __init__(self, model: Factorization, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._specification, self._rules = model.specification, model.specification.word_rules
        self._scorer, self._shared = (
            model.specification.scorer,
            model.specification.likelihood.shared,
        )
        if model.specification.kind.ranked:
            own = {"turn": baskets.taste_map(model), "demand": baskets.demand_of(model)}
            arrays = arrays | {f"baskets.{name}": x for name, x in own.items()}
        with tf.device("CPU"):
            self.tables: dict[str, tf.Variable] = {}
            made: dict[int, tf.Variable] = {}
            for name, array in arrays.items():
                group, _, part = name.partition(".")
                is_number = part.startswith("extras.") and array.ndim == 1
                if group in _WHOLE or part in _OF_SIDES or is_number:
                    if id(array) not in made:
                        made[id(array)] = tf.Variable(_in_place(array), trainable=False, name=name)
                    self.tables[name] = made[id(array)]
            rows = _Vocabulary(model.rows.keys, self._rules)
            same = list(model.rows.keys) == list(model.columns.keys)
            columns = rows if same else _Vocabulary(model.columns.keys, self._rules)
            self.vocabularies = {"rows": rows, "columns": columns}
            if model.columns.names:
                names = key_table.encode([*model.columns.names, ""])
                self.tables["names"] = tf.Variable(names, trainable=False)
            if self._rules:
                lexicon = model.rows.lexicon
                own = text_graph.arrays_of(lexicon)
                self.lexicon = {name: tf.Variable(x, trainable=False) for name, x in own.items()}
                self._has_phrases = bool(lexicon.phrase_starts)
            own = use_graph.arrays_of(model, arrays)
            self.uses = {
                name: tf.Variable(_in_place(x), trainable=False) for name, x in own.items()
            }
        any_shape = tf.TensorSpec(None, tf.string, "keys")
        self.__call__ = _function(lambda keys: self._vectors("rows", keys), any_shape)

    def named_signatures(self) -> dict[str, Any]:
        """What to pass to `tf.saved_model.save`."""
        keys, rows, top = _strings("keys"), _strings("rows"), tf.TensorSpec([], tf.int32, "top")
        signatures = {
            "serving_default": _function(
                lambda keys: {"vectors": self._vectors("rows", keys)}, keys
            ),
            "column_vectors": _function(
                lambda keys: {"vectors": self._vectors("columns", keys)}, keys
            ),
            "known": _function(self._known, keys),
            "neighbours": _function(lambda keys, top: self._nearest("rows", keys, top), keys, top),
            "column_neighbours": _function(
                lambda keys, top: self._nearest("columns", keys, top), keys, top
            ),
            "score": _function(self._score, rows, _strings("columns")),
            "recommend": _function(self._recommend, rows, top),
        }
        if self._specification.kind.ranked:
            numbers = {"values": tf.float32, "baskets": tf.int32}
            own = (tf.TensorSpec([None], dtype, name) for name, dtype in numbers.items())
            inputs = keys, *own, _strings("exclude"), top
            signatures["recommend_basket"] = _function(self._recommend_basket, *inputs)
        if self._specification.blend.half_life:
            signatures["recommend_repeats"] = _function(
                lambda rows, top: self._recommend(rows, top, repeats=True), rows, top
            )
        if "names" in self.tables:
            signatures["column_names"] = _function(self._names, keys)
        if self._rules:
            signatures["sentences"] = _function(self._sentences, _strings("sentences"))
            signatures["embed"] = _function(self._embed, _strings("texts"))
        if "timeline.offsets" in self.uses:
            signatures["period_vectors"] = _function(self._in_periods, keys, _strings("periods"))
        if "mixtures.starts" in self.uses:
            signatures["sense_vectors"] = _function(self._in_sentences, keys, _strings("sentences"))
        return signatures

    def _find(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        return key_table.find(self.vocabularies[side].positions, keys, self._rules)

    def _take(self, name: str, positions: tf.Tensor) -> tf.Tensor:
        """Rows of a table; row 0 for a position of -1."""
        return tf.gather(self.tables[name].value(), tf.maximum(positions, 0))

    def _encode(self, side: str, positions: tf.Tensor | None) -> Encoded:
        """Some keys of a side, or all."""

        def read(name: str) -> tf.Tensor:
            return self.tables[name].value() if positions is None else self._take(name, positions)

        prefix = f"{side}.extras."
        extras = {
            name[len(prefix) :]: read(name) for name in self.tables if name.startswith(prefix)
        }
        return Encoded(read(f"{side}.factors"), {"bias": read(f"{side}.biases"), **extras})

    def _vectors(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        positions = self._find(side, keys)
        vectors = self._take(f"{side}.vectors", positions)
        return tf.where(tf.expand_dims(positions >= 0, -1), vectors, 0.0)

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
        cells = self._scorer.pairs(
            self._encode("rows", i), self._encode("columns", j), self._shared
        )
        scores = self._specification.in_units(cells.mu)
        return {"scores": tf.where(tf.minimum(i, j) >= 0, scores, np.nan)}

    def _names(self, keys: tf.Tensor) -> Outputs:
        names = self.tables["names"].value()
        return {"names": tf.gather(names, self._find("columns", keys) % tf.size(names, tf.int64))}

    def _recommend(self, rows: tf.Tensor, top: tf.Tensor, repeats: bool = False) -> Outputs:
        queries, positions = self._known_queries("rows", rows)
        sides = self._encode("rows", positions), self._encode("columns", None)
        cells = self._scorer.grid(*sides, self._shared)
        if "seen.starts" in self.tables:
            owners, places = ops.spans(self.tables["seen.starts"].value(), positions)
            names = [name for name in self.tables if name.startswith("past.")]
            numbers = {name.removeprefix("past."): self._take(name, places) for name in names}
            numbers = {name: x for name, x in numbers.items() if repeats or name == "weight"}
            columns = tf.cast(self._take("seen.columns", places), tf.int64)
            past = Past(tf.size(positions), owners, columns, numbers)
            scores = self._scores(cells, past)
            scores = scores if repeats else _without(scores, tf.stack([owners, columns], axis=1))
        else:
            scores = cells.score
        best = self._best("columns", queries, scores, top)
        return best | {"scores": self._specification.in_units(best["scores"])}

    def _recommend_basket(
        self,
        keys: tf.Tensor,
        values: tf.Tensor,
        numbers: tf.Tensor,
        exclude: tf.Tensor,
        top: tf.Tensor,
    ) -> Outputs:
        columns = self._encode("columns", None)
        width = columns.factors.shape[0]
        queries, owners = tf.unique(tf.cast(numbers, tf.int64), tf.int64)
        queries = tf.pad(queries, [[0, tf.maximum(1 - tf.size(queries), 0)]])  # no keys: basket 0
        positions = self._find("columns", keys)
        kept = tf.reshape(tf.where((positions >= 0) & (values > 0) & (values < np.inf)), [-1])
        codes, places = tf.unique(tf.gather(owners * width + positions, kept))
        sums = ops.sums_by(tf.gather(values, kept), places, tf.size(codes))
        past = baskets.basket_past(tf.size(queries), codes // width, codes % width, sums)
        rows = baskets.basket_rows(past, columns.factors, self.tables["baskets.turn"].value())
        demand = {"demand": self.tables["baskets.demand"].value()}
        scorer = Scorer(weights=self._specification.blend.baskets)
        cells = scorer.grid(rows, Encoded(columns.factors, {**columns.numbers, **demand}), {})
        scores = _without(self._scores(cells, past), tf.stack([past.owners, past.columns], axis=1))
        _, barred = self._known_queries("columns", exclude)
        scores += tf.scatter_nd(barred[:, None], tf.fill(tf.shape(barred), -np.inf), [width])
        return self._best("columns", queries, scores, top)

    def _scores(self, cells: Cells, past: Past) -> tf.Tensor:
        """Of a grid whose rows have had this."""
        if not cells.scorer.weights:
            return cells.score
        links = {
            name: Links(*(self.tables[f"links.{name}.{part}"].value() for part in Links._fields))
            for name in self._specification.blend.reach
        }
        return cells.paired(past.signals(links, cells.products.shape[1])).score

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

    def _embed(self, texts: tf.Tensor) -> Outputs:
        return {"vectors": self._text_graph().embed(texts)}

    def _in_periods(self, keys: tf.Tensor, periods: tf.Tensor) -> Outputs:
        tables, shared = _values(self.uses), self.tables["rows.vectors"].value()
        return {"vectors": use_graph.period_vectors(tables, shared, *self._paired(keys, periods))}

    def _in_sentences(self, keys: tf.Tensor, sentences: tf.Tensor) -> Outputs:
        tables, graph = _values(self.uses), self._text_graph()
        return {"vectors": use_graph.sense_vectors(tables, graph, *self._paired(keys, sentences))}

    def _paired(self, keys: tf.Tensor, others: tf.Tensor) -> list[tf.Tensor]:
        """The keys' positions, and the others. A single one of either is paired with all."""
        shape = tf.broadcast_dynamic_shape(tf.shape(keys), tf.shape(others))
        return [tf.broadcast_to(own, shape) for own in (self._find("rows", keys), others)]

    def _text_graph(self) -> text_graph.TextGraph:
        assert self._rules is not None
        vectors, norms = (self.tables[f"rows.{name}"].value() for name in ("vectors", "norms"))
        words = self.vocabularies["rows"].positions, self._rules, self._has_phrases
        return text_graph.TextGraph(*words, _values(self.lexicon), vectors, norms)


def _values(variables: dict[str, tf.Variable]) -> Outputs:
    return {name: variable.value() for name, variable in variables.items()}


def _without(scores: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(scores, cells, tf.fill(tf.shape(cells)[:1], -np.inf))
