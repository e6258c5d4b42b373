"""A saved model, and the questions about its vectors and scores. None needs TensorFlow."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from trainer import store
from trainer.errors import InputError
from trainer.model import format, neighbours, sphere
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.text import embedding
from trainer.usage.periods import queries as periods

Keys = str | Iterable[str]

_POSTERIOR_DRAWS = 400
_SCORED_AT_ONCE = 8192


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StoredModel(Factorization):
    """A factorization that lies in the local folder `path`."""

    path: Path
    is_stored: bool = True  # not so, once its rows are folded-in ones

    @classmethod
    def open(cls, source: "StoredModel | store.PathLike") -> Self:
        """The model in a local folder or at a URL, unless it is open already."""
        if isinstance(source, StoredModel):
            return cls(**vars(source))
        return store.read(source, lambda folder: cls(**vars(format.read(folder)), path=folder))

    def __repr__(self) -> str:
        return f"<Model {self.path}: {len(self.rows):,} x {len(self.columns):,}, dim {self.dim}>"

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows.keys)

    def __contains__(self, key: str) -> bool:
        return key in self.rows

    def __getitem__(self, keys: Keys) -> np.ndarray:
        return self.vectors(keys)

    def side(self, side: str) -> Side:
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
        self,
        *words: Keys,
        minus: Keys = (),
        top: int = 10,
        side: str = "row",
        guess: bool = False,
        period: Any = None,
        min_support: float = 0,
    ) -> list[tuple[str, float]]:
        """The keys nearest to the sum of the unit vectors of `words`, less those of `minus`.

        Returns `(key, cosine)` pairs, best first, without the keys of the query. With `guess`, an
        unknown word or text gets the vector that `embed` would give it. In a `period`, only
        the words that occur there are listed. `min_support` is the least frequency of a listed key.
        """
        stored = (self if period is None else periods.in_period(self, period)).side(side)
        keys, signs = _query(stored, words, minus)
        if guess:
            embedding.words_of(self)
        positions = stored.find(keys) if guess else stored.locate(keys)
        units = sphere.unit(stored.vectors[positions])
        for at in np.flatnonzero(positions < 0):
            units[at] = embedding.query_vector(stored, keys[at])
        cosines = neighbours.cosines(stored, signs @ units)
        if self.specification.options.get("periods"):
            positions = periods.with_unused(stored, positions)
        if min_support:
            positions = np.append(positions, np.flatnonzero(stored.frequencies < min_support))
        return neighbours.best(stored, cosines, top, without=positions)

    def analogy(
        self, a: str, b: str, c: str, top: int = 10, method: str = "3cosadd", side: str = "row"
    ) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? The score is a cosine, or 3CosMul's ratio."""
        if neighbours.checked_method(method) == "3cosadd":
            return self.similar(b, c, minus=[a], top=top, side=side)
        stored = self.side(side)
        positions = stored.locate([a, b, c])
        cosines = neighbours.cosines_with_each(stored, stored.vectors[positions])
        of_a, of_b, of_c = neighbours.analogy_terms(cosines, "3cosmul")
        return neighbours.best(stored, np.exp(of_b - of_a + of_c), top, without=positions)

    def score(self, rows: Keys, columns: Keys) -> np.ndarray:
        """μ for each pair, in the data's units. A single key is paired with all the others."""
        rows, columns = paired(rows, columns)
        i, j = self.rows.locate(rows), self.columns.locate(columns)
        scorer, shared = self.specification.scorer, self.specification.likelihood.shared
        scores = np.empty(len(i), np.float32)
        for start in range(0, len(scores), _SCORED_AT_ONCE):
            part = slice(start, start + _SCORED_AT_ONCE)
            sides = self.rows.encode(i[part]), self.columns.encode(j[part])
            scores[part] = scorer.pairs(*sides, shared).mu
        return self.specification.in_units(scores)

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

        keys, signs = _query(stored, [words], minus)
        query = sphere.unit(np.tensordot(signs, [draws(at) for at in stored.locate(keys)], 1))
        targets = stored.locate(listed(others))
        return np.array([np.vecdot(query, draws(position)).std(ddof=1) for position in targets])


def _is_list(keys: Keys) -> bool:
    return isinstance(keys, Iterable) and not isinstance(keys, str)


def listed(keys: Keys) -> list[str]:
    return list(keys) if _is_list(keys) else [str(keys)]


def paired(rows: Keys, columns: Keys) -> tuple[list[str], list[str]]:
    """A single key is paired with all the others."""
    first, second = listed(rows), listed(columns)
    if len(first) == 1:
        return first * len(second), second
    if len(second) not in (1, len(first)):
        raise InputError(
            f"There are {len(first)} rows for {len(second)} columns. Give as many of each."
        )
    return first, second * len(first) if len(second) == 1 else second


def _query(side: Side, words: Sequence[Keys], minus: Keys) -> tuple[list[str], np.ndarray]:
    """A query's keys, and the sign of each."""
    added, taken = [key for keys in words for key in listed(keys)], listed(minus)
    if not added and not taken:
        raise InputError(f"Give at least one {side.noun}.")
    return added + taken, np.array([1] * len(added) + [-1] * len(taken), np.float32)
