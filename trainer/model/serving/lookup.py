"""The TensorFlow graph of a saved model. It uses core operations only, so any server runs it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.component import components
from trainer.model import alignment
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.serving import key_table
from trainer.model.serving.tokens import Tokenizer
from trainer.reading.tokens import WordRules

Outputs = dict[str, tf.Tensor]

TOP = tf.TensorSpec([], tf.int32, "top")
_SIDE_ARRAYS = ("vectors", "norms", "factors", "biases")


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
    def __init__(self, keys: Sequence[str], rules: WordRules | None) -> None:
        super().__init__()
        self.keys = tf.Variable(key_table.encode(keys), trainable=False)
        self.positions = key_table.build(keys, rules)


class Lookup(tf.Module):
    """The object that `tf.saved_model.load` gives back. docs/saved-model.md lists its signatures.

    A component builds its own signatures from the public methods. A `side` is "rows" or "columns".

    Args:
        arrays: the model's, by their stored names. Equal arrays are one object.
    """

    def __init__(self, model: Factorization, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._specification = model.specification
        self._rules = model.specification.word_rules
        # Closures, as a `tf.Module` would track and save what its attributes hold.
        self._model: Callable[[], Factorization] = lambda: model
        self._stored: Callable[[], dict[str, np.ndarray]] = lambda: arrays
        variables: dict[int, tuple[np.ndarray, tf.Variable]] = {}
        self._variables_by_id = lambda: variables
        self.tables: dict[str, tf.Variable] = {}
        for name, array in arrays.items():
            side, _, part = name.partition(".")
            is_parameter = part.startswith("extras.") and array.ndim == 1
            if side in ("rows", "columns") and (part in _SIDE_ARRAYS or is_parameter):
                self.add_table(name, array)
        if model.columns.names:  # the last is that of an unknown column
            self.add_table("names", key_table.encode([*model.columns.names, ""]).numpy())
        with tf.device("CPU"):
            rows = _Vocabulary(model.rows.keys, self._rules)
            has_same_keys = list(model.rows.keys) == list(model.columns.keys)
            columns = rows if has_same_keys else _Vocabulary(model.columns.keys, self._rules)
        self.vocabularies = {"rows": rows, "columns": columns}
        any_shape = tf.TensorSpec(None, tf.string, "keys")
        self.__call__ = signature(lambda keys: self._vectors("rows", keys), any_shape)

    def named_signatures(self) -> dict[str, Any]:
        """The core's signatures and the components', for `tf.saved_model.save`."""
        keys = strings("keys")
        signatures = {
            "serving_default": signature(
                lambda keys: {"vectors": self._vectors("rows", keys)}, keys
            ),
            "column_vectors": signature(
                lambda keys: {"vectors": self._vectors("columns", keys)}, keys
            ),
            "known": signature(self._known, keys),
            "neighbours": signature(lambda keys, top: self._nearest("rows", keys, top), keys, TOP),
            "column_neighbours": signature(
                lambda keys, top: self._nearest("columns", keys, top), keys, TOP
            ),
            "score": signature(self._score, strings("rows"), strings("columns")),
        }
        if "names" in self.tables:
            signatures["column_names"] = signature(self._names, keys)
        for component in components():
            signatures |= component.signatures(self._model(), self)
        return signatures

    def add_table(self, name: str, array: np.ndarray) -> None:
        """Makes an array a variable of the graph. Call it outside any `tf.function`."""
        variables = self._variables_by_id()
        if id(array) not in variables:
            with tf.device("CPU"):
                variable = tf.Variable(_in_place(array), trainable=False, name=name)
            variables[id(array)] = array, variable  # while the array lives, no other has its id
        self.tables[name] = variables[id(array)][1]

    def add_stored(self, *prefixes: str) -> None:
        """`add_table` for each of the model's stored arrays whose name starts with a prefix."""
        for name, array in self._stored().items():
            if name.startswith(prefixes):
                self.add_table(name, array)

    def table(self, name: str) -> tf.Tensor:
        """A whole table. This copies nothing, but a gather on its variable would from then on."""
        return self.tables[name].value()

    def tables_under(self, prefix: str) -> Outputs:
        """The tables whose names start with `prefix`, by the rest of their names."""
        names = [name for name in self.tables if name.startswith(prefix)]
        return {name.removeprefix(prefix): self.table(name) for name in names}

    def take(self, name: str, positions: tf.Tensor) -> tf.Tensor:
        """Rows of a table; row 0 for a position of -1."""
        return tf.gather(self.table(name), tf.maximum(positions, 0))

    def find(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        """The int64 position of each key, or -1 if it is unknown."""
        return key_table.find(self.vocabularies[side].positions, keys, self._rules)

    def find_known(self, side: str, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The indices of the known ones among `[n]` keys, and their positions in the side."""
        positions = self.find(side, keys)
        indices = tf.reshape(tf.where(positions >= 0), [-1])
        return indices, tf.gather(positions, indices)

    def encode(self, side: str, positions: tf.Tensor | None = None) -> Encoded:
        """The factors and parameters of some keys of a side, or of all."""
        read = (
            self.table if positions is None else functools.partial(self.take, positions=positions)
        )
        prefix = f"{side}.extras."
        extras = [name for name in self.tables if name.startswith(prefix)]
        parameters = {name.removeprefix(prefix): read(name) for name in extras}
        return Encoded(read(f"{side}.factors"), {"bias": read(f"{side}.biases"), **parameters})

    def tokenizer(self) -> Tokenizer:
        """What splits texts into the words and phrases of a model of text."""
        assert self._rules is not None
        has_phrases = bool(self._model().rows.lexicon.phrase_starts)
        return Tokenizer(self.vocabularies["rows"].positions, self._rules, has_phrases)

    def best(self, side: str, queries: tf.Tensor, scores: tf.Tensor, top: tf.Tensor) -> Outputs:
        """The best of `[queries, keys]` scores as flat lists, which need no padding.

        Args:
            queries: for each row of `scores`, the index by which the result names it.
        """
        best, positions = tf.math.top_k(scores, tf.clip_by_value(top, 0, tf.shape(scores)[1]))
        kept = tf.where(best > -np.inf)
        keys = self.vocabularies[side].keys.value()
        return {
            "queries": tf.gather(queries, tf.gather(kept, 0, axis=1)),
            "keys": tf.gather(keys, tf.gather_nd(positions, kept)),
            "scores": tf.gather_nd(best, kept),
        }

    def _vectors(self, side: str, keys: tf.Tensor) -> tf.Tensor:
        positions = self.find(side, keys)
        vectors = self.take(f"{side}.vectors", positions)
        return tf.where(tf.expand_dims(positions >= 0, -1), vectors, 0.0)

    def _known(self, keys: tf.Tensor) -> Outputs:
        return {"row": self.find("rows", keys) >= 0, "column": self.find("columns", keys) >= 0}

    def _nearest(self, side: str, keys: tf.Tensor, top: tf.Tensor) -> Outputs:
        queries, positions = self.find_known(side, keys)
        lengths = tf.expand_dims(self.take(f"{side}.norms", positions), 1)
        units = self.take(f"{side}.vectors", positions) / lengths
        products = tf.matmul(units, self.table(f"{side}.vectors"), transpose_b=True)
        cosines = products / self.table(f"{side}.norms")
        itself = tf.stack([tf.range(tf.size(positions, tf.int64)), positions], axis=1)
        return self.best(side, queries, without_cells(cosines, itself), top)

    def _score(self, rows: tf.Tensor, columns: tf.Tensor) -> Outputs:
        specification = self._specification
        i, j = self.find("rows", rows), self.find("columns", columns)
        sides = self.encode("rows", i), self.encode("columns", j)
        cells = specification.scorer.pairs(*sides, specification.likelihood.shared)
        scores = specification.in_units(cells.mu)
        return {"scores": tf.where(tf.minimum(i, j) >= 0, scores, np.nan)}

    def _names(self, keys: tf.Tensor) -> Outputs:
        names = self.table("names")
        return {"names": tf.gather(names, self.find("columns", keys) % tf.size(names, tf.int64))}


def _in_place(array: np.ndarray) -> Any:
    """A tensor in the array's own memory, if TensorFlow can use that."""
    if array.dtype == object or not alignment.is_aligned(array):
        return array
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
