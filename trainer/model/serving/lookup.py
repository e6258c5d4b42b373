"""Builds the TensorFlow graph of a saved model. It has core operations only, for any server."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.component import check_distinct, components
from trainer.model import alignment
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.format import SIGNS, VECTOR_MAP
from trainer.model.serving import key_table
from trainer.model.serving.tokens import Tokenizer, true_indices
from trainer.reading.text.tokens import WordRules

Outputs = dict[str, tf.Tensor]

TOP = tf.TensorSpec([], tf.int32, "top")
"""A signature's input that says how many keys to list."""

# The arrays of a side that the graph always holds, beside its parameters.
_SIDE_ARRAYS = ("vectors", "norms", "factors", "biases", "signs", "vector_map")


def strings(name: str) -> tf.TensorSpec:
    """A signature's input of `[n]` strings."""
    return tf.TensorSpec([None], tf.string, name)


def signature(function: Callable[..., Any], *inputs: tf.TensorSpec) -> Any:
    """The `tf.function` of a signature with these inputs."""
    # AutoGraph has nothing to convert here, and would double the time that saving takes.
    return tf.function(function, input_signature=inputs, autograph=False)


def without_cells(scores: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    """The `[m, n]` scores with -inf at the `[k, 2]` cells, which `Lookup.best` then skips."""
    return tf.tensor_scatter_nd_update(scores, cells, tf.fill(tf.shape(cells)[:1], -np.inf))


class _Vocabulary(tf.Module):
    """A side's `keys` by position, and their `positions` by key."""

    def __init__(self, keys: Sequence[str], rules: WordRules | None) -> None:
        super().__init__()
        self.keys = tf.Variable(key_table.encode(keys), trainable=False)
        self.positions = key_table.build(keys, rules)


class _SavedModule(tf.Module):
    """The object that `tf.saved_model.load` gives back. Whatever it holds is saved."""

    def __init__(
        self, tables: dict[str, tf.Variable], vocabularies: dict[str, _Vocabulary], call: Any
    ) -> None:
        super().__init__()
        self.tables = tables
        self.vocabularies = vocabularies
        self.__call__ = call


class Lookup:
    """Builds a SavedModel's variables and signatures. docs/saved-model.md lists the signatures.

    A component builds its signatures from the public methods. A `side` is "rows" or "columns".

    Args:
        arrays: the model's, by their stored names. Equal arrays are one object.
    """

    def __init__(self, model: Factorization, arrays: dict[str, np.ndarray]) -> None:
        self._model = model
        self._arrays = arrays
        self._rules = model.specification.word_rules
        self._tables: dict[str, tf.Variable] = {}
        # The array is kept too: while it lives, no other has its id.
        self._variables_by_id: dict[int, tuple[np.ndarray, tf.Variable]] = {}

        # The stored table from which the columns' two are derived, if they are.
        self._column_source = "rows.factors" if SIGNS in arrays else "columns.factors"

        for name, array in arrays.items():
            if _is_core_table(name, array):
                self.add_table(name, array)
        if model.columns.names:
            names = [*model.columns.names, ""]  # the last is that of an unknown column
            self.add_table("names", key_table.encode(names).numpy())
        with tf.device("CPU"):
            rows = _Vocabulary(model.rows.keys, self._rules)
            columns = rows if model.has_same_keys else _Vocabulary(model.columns.keys, self._rules)
        self._vocabularies = {"rows": rows, "columns": columns}

    def build(self) -> tuple[tf.Module, dict[str, Any]]:
        """The object and the signatures that `tf.saved_model.save` takes."""
        groups: list[tuple[type, Mapping[str, Any]]] = [(Lookup, self._core_signatures())]
        for component in components():
            groups.append((type(component), component.signatures(self._model, self)))
        check_distinct("signature", groups)
        signatures = {name: function for _, group in groups for name, function in group.items()}
        any_shape = tf.TensorSpec(None, tf.string, "keys")
        call = signature(lambda keys: self._vectors("rows", keys), any_shape)
        return _SavedModule(self._tables, self._vocabularies, call), signatures

    def stored_variables(self) -> dict[str, tf.Variable]:
        """The variables that hold any of the model's stored arrays, by the names of those."""
        variables = {key: variable for key, (_, variable) in self._variables_by_id.items()}
        ids = {name: id(array) for name, array in self._arrays.items()}
        return {name: variables[key] for name, key in ids.items() if key in variables}

    def add_table(self, name: str, array: np.ndarray) -> None:
        """Makes an array a variable of the graph. Call it outside any `tf.function`."""
        if id(array) not in self._variables_by_id:
            with tf.device("CPU"):
                variable = tf.Variable(_in_place(array), trainable=False, name=name)
            self._variables_by_id[id(array)] = array, variable
        _, self._tables[name] = self._variables_by_id[id(array)]

    def add_stored(self, *prefixes: str) -> None:
        """`add_table` for each of the model's stored arrays whose name starts with a prefix."""
        for name, array in self._arrays.items():
            if name.startswith(prefixes):
                self.add_table(name, array)

    def table(self, name: str) -> tf.Tensor:
        """A whole table. This copies nothing, but a gather on its variable would from then on.

        A text's `columns.factors` and `columns.vectors` may be computed in each call, so `take`
        what you need of those.
        """
        if self._is_derived(name):
            return self._derive(name, self.table(self._column_source))
        return self._tables[name].value()

    def tables_under(self, prefix: str) -> Outputs:
        """The tables whose names start with `prefix`, by the rest of their names."""
        names = [name for name in self._tables if name.startswith(prefix)]
        return {name.removeprefix(prefix): self.table(name) for name in names}

    def take(self, name: str, positions: tf.Tensor) -> tf.Tensor:
        """Rows of a table, at positions that it has. For those from `find`, use `take_or`."""
        if self._is_derived(name):
            return self._derive(name, self.take(self._column_source, positions))
        return tf.gather(self.table(name), positions)

    def take_or(self, name: str, positions: tf.Tensor, unknown: float) -> tf.Tensor:
        """Rows of a table. That of an unknown key, whose position is -1, is all `unknown`."""
        rows = self.take(name, tf.maximum(positions, 0))
        rank = 2 if self._is_derived(name) else self._tables[name].shape.rank
        row_axes = [None] * (rank - 1)
        is_known = (positions >= 0)[(..., *row_axes)]
        return tf.where(is_known, rows, tf.constant(unknown, rows.dtype))

    def find(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        """The int64 position of each key, or -1 if it is unknown."""
        return key_table.find(self._vocabularies[side].positions, keys, self._rules)

    def find_known(self, side: str, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The indices of the known ones among `[n]` keys, and their positions in the side."""
        positions = self.find(side, keys)
        indices = true_indices(positions >= 0)
        return indices, tf.gather(positions, indices)

    def encode(self, side: str, positions: tf.Tensor | None = None) -> Encoded:
        """The factors and parameters of some keys of a side, or of all.

        An unknown key gets those of the first key, so the caller must mask what follows from it.
        """

        def read(name: str) -> tf.Tensor:
            return (
                self.table(name) if positions is None else self.take(name, tf.maximum(positions, 0))
            )

        prefix = f"{side}.extras."
        extras = [name for name in self._tables if name.startswith(prefix)]
        parameters = {name.removeprefix(prefix): read(name) for name in extras}
        return Encoded(read(f"{side}.factors"), {"bias": read(f"{side}.biases"), **parameters})

    def encode_grid(self, positions: tf.Tensor) -> tuple[Encoded, Encoded]:
        """The rows at these positions and all the columns, for a scorer's `grid`.

        Tied sides get their signs on the few rows, which gives the same products without a copy
        of the columns' factors.
        """
        rows, columns = self.encode("rows", positions), self.encode("columns")
        if SIGNS not in self._tables:
            return rows, columns
        flipped = Encoded(rows.factors * self.table(SIGNS), rows.parameters)
        return flipped, Encoded(self.table("rows.factors"), columns.parameters)

    def tokenizer(self) -> Tokenizer:
        """What splits texts into the words and phrases of a model of text."""
        assert self._rules is not None
        return Tokenizer(
            self._vocabularies["rows"].positions, self._rules, self._model.rows.lexicon
        )

    def best(self, side: str, queries: tf.Tensor, scores: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The `top` keys of each query, as flat lists, which need no padding.

        Args:
            queries: `[m]`, for each row of `scores` the index by which the result names it.
            scores: `[m, keys]`. A key whose score is -inf is never listed.

        Returns:
            `queries`, `keys` and `scores`, all of one length.
        """
        count = tf.clip_by_value(top, 0, tf.shape(scores)[1])
        best_scores, positions = tf.math.top_k(scores, count)
        kept = tf.where(best_scores > -np.inf)
        keys = self._vocabularies[side].keys.value()
        return {
            "queries": tf.gather(queries, tf.gather(kept, 0, axis=1)),
            "keys": tf.gather(keys, tf.gather_nd(positions, kept)),
            "scores": tf.gather_nd(best_scores, kept),
        }

    def _is_derived(self, name: str) -> bool:
        return name in ("columns.factors", "columns.vectors") and name not in self._tables

    def _derive(self, name: str, sources: tf.Tensor) -> tf.Tensor:
        """Does to `[..., dim]` rows of the source what `model.derived` does."""
        if name == "columns.factors":
            return sources * self.table(SIGNS)
        matrix = self.table(VECTOR_MAP)
        vectors = tf.tensordot(tf.cast(sources, tf.float64), matrix[:-1], 1) + matrix[-1]
        return tf.cast(vectors, tf.float32)

    def _products(self, side: str, vectors: tf.Tensor) -> tf.Tensor:
        """The `[m, keys]` inner products of `[m, dim]` vectors with those of a side."""
        name = f"{side}.vectors"
        if not self._is_derived(name):
            return tf.matmul(vectors, self.table(name), transpose_b=True)
        pulled_back = tf.matmul(
            tf.cast(vectors, tf.float64), self.table(VECTOR_MAP), transpose_b=True
        )
        slopes, intercepts = tf.split(tf.cast(pulled_back, tf.float32), [-1, 1], axis=1)
        return tf.matmul(slopes, self.table(self._column_source), transpose_b=True) + intercepts

    def _core_signatures(self) -> dict[str, Any]:
        keys = strings("keys")
        signatures = {
            "serving_default": signature(lambda keys: self._named_vectors("rows", keys), keys),
            "column_vectors": signature(lambda keys: self._named_vectors("columns", keys), keys),
            "known": signature(self._known, keys),
            "neighbours": signature(lambda keys, top: self._nearest("rows", keys, top), keys, TOP),
            "column_neighbours": signature(
                lambda keys, top: self._nearest("columns", keys, top), keys, TOP
            ),
            "score": signature(self._score, strings("rows"), strings("columns")),
        }
        if "names" in self._tables:
            signatures["column_names"] = signature(self._names, keys)
        return signatures

    def _vectors(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        """Zeros for an unknown key."""
        return self.take_or(f"{side}.vectors", self.find(side, keys), 0.0)

    def _named_vectors(self, side: str, keys: tf.Tensor) -> Outputs:
        return {"vectors": self._vectors(side, keys)}

    def _known(self, keys: tf.Tensor) -> Outputs:
        return {"row": self.find("rows", keys) >= 0, "column": self.find("columns", keys) >= 0}

    def _nearest(self, side: str, keys: tf.Tensor, top: tf.Tensor) -> Outputs:
        queries, positions = self.find_known(side, keys)
        lengths = tf.expand_dims(self.take(f"{side}.norms", positions), 1)
        units = self.take(f"{side}.vectors", positions) / lengths
        cosines = self._products(side, units) / self.table(f"{side}.norms")
        with_itself = tf.stack([tf.range(tf.size(positions, tf.int64)), positions], axis=1)
        return self.best(side, queries, without_cells(cosines, with_itself), top)

    def _score(self, rows: tf.Tensor, columns: tf.Tensor) -> Outputs:
        """NaN for a pair with an unknown key."""
        specification = self._model.specification
        row_positions = self.find("rows", rows)
        column_positions = self.find("columns", columns)
        cells = specification.scorer.pairs(
            self.encode("rows", row_positions),
            self.encode("columns", column_positions),
            specification.likelihood.shared,
        )
        scores = specification.in_units(cells.mu)
        is_known = tf.minimum(row_positions, column_positions) >= 0
        return {"scores": tf.where(is_known, scores, np.nan)}

    def _names(self, keys: tf.Tensor) -> Outputs:
        names = self.table("names")
        positions = self.find("columns", keys) % tf.size(names, tf.int64)  # -1 is the last
        return {"names": tf.gather(names, positions)}


def _is_core_table(name: str, array: np.ndarray) -> bool:
    """Whether the core's signatures read this stored array."""
    side, _, part = name.partition(".")
    is_parameter = part.startswith("extras.") and array.ndim == 1
    return side in ("rows", "columns") and (part in _SIDE_ARRAYS or is_parameter)


def _in_place(array: np.ndarray) -> Any:
    """A tensor in the array's memory, if TensorFlow can use that; or else the array."""
    if array.dtype == object or not alignment.is_aligned(array):
        return array
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
