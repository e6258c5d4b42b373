"""A saved model, read without TensorFlow."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainer import storage
from trainer.errors import InputError
from trainer.inputs.tokens import normalize
from trainer.saved import analogy, layout, sphere
from trainer.saved.side import StoredSide

__all__ = ["Model", "load"]

Keys = str | Iterable[str]

_STORAGE_KEYS = ("format", "version", "files", "layout")
_POSTERIOR_DRAWS = 400
_SCORED_AT_ONCE = 8192


def load(path: storage.PathLike) -> "Model":
    """Open a model in a local folder or at a URL. Its arrays are memory-mapped."""
    return Model(storage.fetch(path))


class Model:
    """A trained model, whatever made it.

    Attributes:
        path: the local folder.
        rows: the words, or a table's rows, with the attributes of `factors.Side`.
        columns: the contexts, or a table's columns.
        description: as `Factors.description`, with the versions of the `libraries` that wrote it.
        word_rules: for text, how a word is normalized before it is looked up.
        seen: for a table, `(starts, columns)`: row `i` has `columns[starts[i]:starts[i + 1]]`.
    """

    def __init__(self, path: Path) -> None:
        manifest = storage.read_manifest(path, "model", layout.FORMAT_VERSION)
        self.path = path
        self.description: dict[str, Any] = {
            name: value for name, value in manifest.items() if name not in _STORAGE_KEYS
        }
        self.word_rules = layout.word_rules(self.description)
        read = functools.cache(lambda file: _read(path / layout.FOLDER / file))
        parts = {name: read(file) for name, file in manifest["layout"].items()}
        self.rows = self._side(parts, "rows", "word" if self.is_text else "row")
        self.columns = self._side(parts, "columns", "word" if self.is_text else "column")
        self.seen: tuple[np.ndarray, np.ndarray] | None = (
            (parts["seen.starts"], parts["seen.columns"]) if "seen.starts" in parts else None
        )

    def __repr__(self) -> str:
        return f"<Model {self.path}: {len(self.rows):,} x {len(self.columns):,}, dim {self.dim}>"

    def __contains__(self, key: str) -> bool:
        return key in self.rows

    def __getitem__(self, keys: Keys) -> np.ndarray:
        return self.vectors(keys)

    @property
    def is_text(self) -> bool:
        """Whether the keys are words. If not, they are a table's identifiers, matched exactly."""
        return self.description["kind"] == "text"

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.rows.vectors.shape[1]

    def side(self, side: str) -> StoredSide:
        """`rows` for "row", and `columns` for "column"."""
        if side not in ("row", "column"):
            raise InputError(f"--side must be row or column, not {side!r}.")
        return self.rows if side == "row" else self.columns

    def vectors(self, keys: Keys, side: str = "row") -> np.ndarray:
        """`[dim]` for one key, `[n, dim]` for several."""
        stored = self.side(side)
        vectors = stored.vectors[stored.locate(listed(keys))]
        return vectors if _is_list(keys) else vectors[0]

    def similar(
        self, *words: Keys, minus: Keys = (), top: int = 10, side: str = "row"
    ) -> list[tuple[str, float]]:
        """The keys nearest to the sum of the unit vectors of `words`, less those of `minus`.

        Returns `(key, cosine)` pairs, best first, without the keys of the query.
        """
        stored = self.side(side)
        positions, signs = _query(stored, words, minus)
        query = signs @ sphere.unit(stored.vectors[positions])
        return stored.best(stored.cosines(query), top, without=positions)

    def analogy(
        self, a: str, b: str, c: str, top: int = 10, method: str = "3cosadd", side: str = "row"
    ) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? The score is a cosine, or 3CosMul's ratio."""
        if analogy.checked_method(method) == "3cosadd":
            return self.similar(b, c, minus=[a], top=top, side=side)
        stored = self.side(side)
        positions = stored.locate([a, b, c])
        cosines = stored.cosines_with_each(stored.vectors[positions])
        of_a, of_b, of_c = analogy.terms(cosines, "3cosmul")
        return stored.best(np.exp(of_b - of_a + of_c), top, without=positions)

    def score(self, rows: Keys, columns: Keys) -> np.ndarray:
        """`μ = θ·β + biases` for each pair. A single key is paired with all the others."""
        i, j = self.rows.locate(listed(rows)), self.columns.locate(listed(columns))
        if len(i) != len(j) and 1 not in (len(i), len(j)):
            raise InputError(f"There are {len(i)} rows for {len(j)} columns. Give as many of each.")
        i, j = np.broadcast_arrays(i, j)
        scores = self.rows.biases[i] + self.columns.biases[j]
        for start in range(0, len(scores), _SCORED_AT_ONCE):
            part = slice(start, start + _SCORED_AT_ONCE)
            scores[part] += np.vecdot(self.rows.factors[i[part]], self.columns.factors[j[part]])
        centre, unit = layout.score_units(self.description)
        return centre + unit * scores

    # The answers are a later stage, and all but `recommend` need TensorFlow: hence these imports.

    def recommend(
        self, row: str, top: int = 10, allow: Keys | None = None, exclude: Keys = ()
    ) -> list[tuple[str, float]]:
        """`(column, score)` pairs, best first, without the columns that the row has already."""
        from trainer.answers.recommendations import recommend

        return recommend(self, row, top, allow, exclude)

    def distribution(self, rows: Keys, columns: Keys) -> Any:
        """The pairs' predictive TFP distribution: float64, with batch shape `[pairs]`."""
        from trainer.answers.predictions import distribution

        return distribution(self, rows, columns)

    def predict(
        self,
        rows: Keys,
        columns: Keys,
        values: Any = None,
        level: float = 0.9,
        if_nonzero: bool = False,
    ) -> dict[str, np.ndarray]:
        """`[pairs]` arrays `median`, `lower` and `upper`; NaN for a pair with an unknown key.

        With `values` there is also `log_prob`, and for counts `prob_nonzero`. `if_nonzero` makes
        the median and the interval those of a count given that it is not 0.
        """
        from trainer.answers.predictions import predict

        return predict(self, rows, columns, values, level, if_nonzero)

    def fold_in(self, table: Any, **options: Any) -> "Model":
        """A model, in memory, of a table's new rows and this model's columns.

        `table` is `{row: {column: value}}`, or a source and options as `count_table` takes them.
        """
        from trainer.answers.folding import fold_in

        return fold_in(self, table, **options)

    def evaluate(
        self, table: Any, top: int = 10, level: float = 0.9, **options: Any
    ) -> dict[str, float]:
        """The likelihood, coverage and ranking figures on a test table, given as for `fold_in`."""
        from trainer.answers.evaluation import evaluate_table

        return evaluate_table(self, table, top, level, **options)

    def chance(self, side: str = "row", metric: str = "cosine") -> float:
        """The distance at which the nearest neighbour would lie if the vectors were random."""
        return sphere.expected_nearest_distance(max(len(self.side(side)) - 1, 1), self.dim, metric)

    def cosine_deviations(
        self, words: Keys, others: Keys, minus: Keys = (), side: str = "row"
    ) -> np.ndarray | None:
        """The posterior standard deviation of the cosine of a query with each of `others`.

        It is `None` for a model without a posterior. It is estimated from draws seeded by the
        key, as the cosine is far from linear in a rare word's vector.
        """
        stored = self.side(side)
        if "vector_deviations" not in stored.extras:
            return None

        def draws(position: int) -> np.ndarray:
            noise = np.random.default_rng(position).normal(size=(_POSTERIOR_DRAWS, self.dim))
            deviations = stored.extras["vector_deviations"][position]
            return sphere.unit(stored.vectors[position] + deviations * noise)

        positions, signs = _query(stored, [words], minus)
        query = sphere.unit(np.tensordot(signs, [draws(position) for position in positions], 1))
        targets = stored.locate(listed(others))
        return np.array([np.vecdot(query, draws(position)).std(ddof=1) for position in targets])

    def _side(self, parts: dict[str, Any], name: str, noun: str) -> StoredSide:
        prefix = f"{name}.extras."
        return StoredSide(
            **{part: parts[f"{name}.{part}"] for part in ("keys", "norms", *layout.SIDE_ARRAYS)},
            extras={
                key.removeprefix(prefix): parts[key] for key in parts if key.startswith(prefix)
            },
            noun=noun,
            normalize=self._normalize,
        )

    def _normalize(self, key: str) -> str:
        return normalize(key.strip(), **self.word_rules) if self.word_rules else key


def _read(file: Path) -> Any:
    if file.suffix == ".json":
        return storage.read_keys(file)
    try:
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    except ValueError as error:
        raise InputError(f"{file} is damaged. Copy or train the model again.") from error


def _is_list(keys: Keys) -> bool:
    return isinstance(keys, Iterable) and not isinstance(keys, str)


def listed(keys: Keys) -> list[str]:
    return list(keys) if _is_list(keys) else [str(keys)]


def _query(side: StoredSide, words: Sequence[Keys], minus: Keys) -> tuple[np.ndarray, np.ndarray]:
    """The positions of a query's keys, and the sign of each."""
    added, taken = [key for keys in words for key in listed(keys)], listed(minus)
    if not added and not taken:
        raise InputError(f"Give at least one {side.noun}.")
    return side.locate(added + taken), np.array([1] * len(added) + [-1] * len(taken), np.float32)
