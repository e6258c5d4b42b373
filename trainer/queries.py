"""A saved model, and the questions about its vectors and scores. None needs TensorFlow."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from trainer import store
from trainer.errors import InputError
from trainer.features import FeatureQueries
from trainer.model import format, neighbours, sphere
from trainer.model.factorization import Factorization
from trainer.model.keys import Keys, is_list, listed, paired
from trainer.model.side import Side

_POSTERIOR_DRAWS = 400
_SCORED_AT_ONCE = 8192

logger = logging.getLogger(__name__)


def load(path: store.PathLike) -> "Model":
    """Open a model in a local folder or at a URL. Its arrays are memory-mapped."""
    return Model.open(path)


class Model(FeatureQueries, Factorization):
    """A trained model, whatever made it. See docs/saved-model.md."""

    @classmethod
    def open(cls, source: Factorization | store.PathLike) -> Self:
        """The model in a local folder or at a URL, unless it is open already."""
        model = format.open_model(source)
        fields = dataclasses.fields(model)
        return cls(**{field.name: getattr(model, field.name) for field in fields})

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

    def vectors(self, keys: Keys, side: str = "row") -> np.ndarray:
        """`[dim]` for one key, `[n, dim]` for several."""
        stored = self.side(side)
        vectors = stored.vectors[stored.locate(listed(keys))]
        return vectors if is_list(keys) else vectors[0]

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
        stored = (self if period is None else self.in_period(period)).side(side)
        keys, signs = _query(stored, words, minus)
        positions = stored.find(keys) if guess else stored.locate(keys)
        units = sphere.unit(stored.vectors[positions])
        if guess:
            unknown = np.flatnonzero(positions < 0)
            units[unknown] = self.guess_vectors(stored, [keys[at] for at in unknown])
        cosines = neighbours.cosines(stored, signs @ units)
        if self.specification.kind.symmetric:
            positions = _with_unused(stored, positions)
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

    def evaluate(
        self, table: Any = None, top: int = 10, level: float = 0.9, **options: Any
    ) -> dict[str, Any]:
        """The likelihood, coverage and ranking metrics on a test table, given as for `fold_in`.

        Without a table, the test is what training held out. `baselines=True` adds `baselines` and
        a `verdict`. With `repeats=True`, a row's own columns are ranked too. `by_size=True` adds
        `coverage_by_size`.
        """
        from trainer.evaluation.tables import evaluate_table

        return evaluate_table(self, table, top, level, **options)


def _with_unused(words: Side, query: np.ndarray) -> np.ndarray:
    """The positions that no list of neighbours holds: a query's, and those that a period lacks."""
    for at in query[(query >= 0) & (words.frequencies[query] == 0)]:
        message = "%r does not occur in this period, so its vector there comes from the others."
        logger.warning(message, words.keys[at])
    return np.append(query, np.flatnonzero(words.frequencies == 0))


def _query(side: Side, words: Sequence[Keys], minus: Keys) -> tuple[list[str], np.ndarray]:
    """A query's keys, and the sign of each."""
    added, taken = [key for keys in words for key in listed(keys)], listed(minus)
    if not added and not taken:
        raise InputError(f"Give at least one {side.noun}.")
    return added + taken, np.array([1] * len(added) + [-1] * len(taken), np.float32)
