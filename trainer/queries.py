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
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.keys import Keys, is_list, listed, paired
from trainer.model.side import VECTOR_DEVIATIONS, Side
from trainer.optional import require_feature

# The number of draws from a posterior from which the deviation of a cosine is estimated.
_POSTERIOR_DRAWS = 400
# Pairs are scored in batches, so that their factors take little memory.
_SCORE_BATCH_SIZE = 8192

logger = logging.getLogger(__name__)


def load(path: store.PathLike) -> "Model":
    """Opens a trained model. Its arrays are memory-mapped.

    Args:
        path: the model's local folder, or its URL.
    """
    return Model.open(path)


class Model(FeatureQueries, Factorization):
    """A trained model, as `load`, `train` and `update` return it.

    It factorizes a matrix. For text, the rows are words and the columns are their contexts. For a
    table, they are usually users and items. A key is the string that names a row or a column.

    The model also acts as a collection of its rows: `len(model)`, `key in model` and iteration
    work on their keys, and `model[keys]` is `model.vectors(keys)`.
    """

    @classmethod
    def open(cls, source: Factorization | store.PathLike) -> Self:
        """The model in a local folder or at a URL, unless it is open already."""
        model = format.open_model(source)
        fields = dataclasses.fields(model)
        return cls(**{field.name: getattr(model, field.name) for field in fields})

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<Model {self.path or 'in memory'}: {rows:,} x {columns:,}, dim {self.dim}>"

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows.keys)

    def __contains__(self, key: str) -> bool:
        return key in self.rows

    def __getitem__(self, keys: Keys) -> np.ndarray:
        return self.vectors(keys)

    def vectors(self, keys: Keys, side: str = "row") -> np.ndarray:
        """Looks up embeddings.

        Args:
            keys: one key, or a list of them.
            side: "row" or "column".

        Returns:
            `[dim]` for one key, and `[n, dim]` for several.
        """
        stored = self.side(side)
        vectors = stored.vectors_at(stored.locate(listed(keys)))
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

        Args:
            words: keys, or lists of keys, to add.
            minus: keys to subtract.
            top: the number of results.
            side: "row" or "column".
            guess: whether an unknown word or text gets the vector that `embed` would give it.
            period: compare this period's vectors, and list only the words that occur in it.
            min_support: the minimum frequency of a listed key.

        Returns:
            `(key, cosine)` pairs, best first, without the keys of the query.
        """
        model = self if period is None else self.in_period(period)
        stored = model.side(side)
        keys, signs = _signed_keys(stored, words, minus)
        positions = stored.find(keys) if guess else stored.locate(keys)
        units = sphere.unit(stored.vectors_at(positions))
        if guess:
            unknown = np.flatnonzero(positions < 0)
            units[unknown] = self.guess_vectors(stored, [keys[index] for index in unknown])
        cosines = neighbours.cosines(stored, signs @ units)

        left_out = positions
        if self.specification.kind.symmetric:  # a period may lack some words
            is_absent = stored.frequencies == 0
            is_absent[self.config[Carried].rows] = False
            _warn_of_absent_words(stored, positions, is_absent)
            left_out = np.append(left_out, np.flatnonzero(is_absent))
        if min_support:
            left_out = np.append(left_out, np.flatnonzero(stored.frequencies < min_support))
        return neighbours.best(stored, cosines, top, without=left_out)

    def analogy(
        self, a: str, b: str, c: str, top: int = 10, method: str = "3cosadd", side: str = "row"
    ) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what?

        Args:
            a: a key, such as "man".
            b: a key, such as "king".
            c: a key, such as "woman".
            top: the number of results.
            method: "3cosadd", whose score is a cosine, or "3cosmul", whose score is a ratio.
            side: "row" or "column".

        Returns:
            `(key, score)` pairs, best first, without the three keys of the question.
        """
        if neighbours.checked_method(method) == "3cosadd":
            return self.similar(b, c, minus=[a], top=top, side=side)
        stored = self.side(side)
        positions = stored.locate([a, b, c])
        cosines = neighbours.cosines_with_each(stored, stored.vectors_at(positions))
        log_a, log_b, log_c = neighbours.analogy_terms(cosines, "3cosmul")
        ratios = np.exp(log_b - log_a + log_c)
        return neighbours.best(stored, ratios, top, without=positions)

    def score(self, rows: Keys, columns: Keys) -> np.ndarray:
        """The model's score μ for each pair, in the data's units.

        Args:
            rows: row keys. A single one is paired with all the columns.
            columns: column keys. A single one is paired with all the rows.

        Returns:
            `[pairs]` scores.
        """
        rows, columns = paired(rows, columns)
        row_positions = self.rows.locate(rows)
        column_positions = self.columns.locate(columns)
        specification = self.specification
        scores = np.empty(len(rows), np.float32)
        for start in range(0, len(scores), _SCORE_BATCH_SIZE):
            batch = slice(start, start + _SCORE_BATCH_SIZE)
            cells = specification.scorer.pairs(
                self.rows.encode(row_positions[batch]),
                self.columns.encode(column_positions[batch]),
                specification.likelihood.shared,
            )
            scores[batch] = cells.mu
        return specification.in_units(scores)

    def chance(self, side: str = "row", metric: str = "cosine") -> float:
        """The distance at which the nearest neighbour would lie if the vectors were random.

        Args:
            side: "row" or "column".
            metric: "cosine", "angular" or "euclidean".
        """
        other_keys = max(len(self.side(side)) - 1, 1)
        return sphere.expected_nearest_distance(other_keys, self.dim, metric)

    def cosine_deviations(
        self, words: Keys, others: Keys, minus: Keys = (), side: str = "row"
    ) -> np.ndarray | None:
        """The posterior standard deviation of the cosine of a query with each of `others`.

        It is estimated from draws, as the cosine is far from linear in a rare word's vector.

        Args:
            words: the keys that the query adds, as for `similar`.
            others: the keys to compare the query with.
            minus: the keys that the query subtracts.
            side: "row" or "column".

        Returns:
            `[others]` deviations, or `None` for a model without a posterior.
        """
        stored = self.side(side)
        if VECTOR_DEVIATIONS not in stored.extras:
            return None
        keys, signs = _signed_keys(stored, [words], minus)
        draws_by_key = [_draw_unit_vectors(stored, position) for position in stored.locate(keys)]
        queries = sphere.unit(np.tensordot(signs, draws_by_key, 1))
        deviations = []
        for position in stored.locate(listed(others)):
            cosines = np.vecdot(queries, _draw_unit_vectors(stored, position))
            deviations.append(cosines.std(ddof=1))
        return np.array(deviations)

    def evaluate(
        self,
        table: Any = None,
        top: int = 10,
        level: float = 0.9,
        *,
        queries: Any = None,
        qrels: store.PathLike | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """The likelihood, coverage and ranking metrics on a test table.

        Args:
            table: given as for `fold_in`. By default, the test is what training held out.
            top: the length of the lists that the ranking metrics judge.
            level: that of the intervals whose coverage is measured.
            queries: with `qrels`, it scores the search of some texts for these.
            qrels: a file of TREC judgements, by the lines of the queries and of the texts.
            **options: those for reading the table, and four more. `next=True` evaluates next-item
                prediction. `baselines=True` adds `baselines` and a `verdict`.
                With `repeats=True`, the columns that a row has are ranked too.
                `by_size=True` adds `coverage_by_size`.
        """
        if queries is not None or qrels is not None:
            from trainer.evaluation.search.scoring import evaluate_search

            return evaluate_search(self, table, top, queries, qrels, **options)
        require_feature("recommend", "Testing the model of a table")
        from trainer.evaluation.tables import evaluate_table

        return evaluate_table(self, table, top, level, **options)


def _warn_of_absent_words(words: Side, positions: np.ndarray, is_absent: np.ndarray) -> None:
    known = positions[positions >= 0]
    for position in known[is_absent[known]]:
        logger.warning(
            "%r does not occur in this period, so its vector there comes from the others.",
            words.keys[position],
        )


def _draw_unit_vectors(side: Side, position: int) -> np.ndarray:
    """`[draws, dim]` directions from a key's posterior. The key is the seed, so answers repeat."""
    mean = side.vectors[position]
    deviations = side.extras[VECTOR_DEVIATIONS][position]
    noise = np.random.default_rng(position).normal(size=(_POSTERIOR_DRAWS, len(mean)))
    return sphere.unit(mean + deviations * noise)


def _signed_keys(side: Side, words: Sequence[Keys], minus: Keys) -> tuple[list[str], np.ndarray]:
    """A query's keys, and the sign of each."""
    added = [key for keys in words for key in listed(keys)]
    subtracted = listed(minus)
    if not added and not subtracted:
        raise InputError(f"Give at least one {side.noun}.")
    signs = np.repeat(np.array([1, -1], np.float32), [len(added), len(subtracted)])
    return added + subtracted, signs
