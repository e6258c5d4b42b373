"""The score. Training, queries and the SavedModel all get it here.

μ is θ·β plus some terms, and is what training learns. On a table of counts, validation may then
blend it with other signals.
"""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.counting.counts import Counts
from trainer.model import ops
from trainer.model.encoder import Encoded

Numbers = Mapping[str, Any]
Constants = dict[str, np.ndarray]


class Parametrized:
    """A term or a likelihood. It names the numbers that it reads, and the model holds them."""

    # The numbers that are learned for each key, from 0, with their priors' precisions.
    offsets: ClassVar[Mapping[str, float]] = {}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """Fixed `[keys]` numbers of the rows and of the columns."""
        return {}, {}

    def shared(self, counts: Counts) -> dict[str, float]:
        """The starting values of the numbers that are learned for the whole matrix."""
        return {}


class Term(Parametrized, abc.ABC):
    """Something that is added to θ·β."""

    def applies(self, counts: Counts) -> bool:
        return True

    @abc.abstractmethod
    def value(self, cells: "Cells") -> Any:
        """For arrays and tensors alike: see `trainer.model.ops`."""


class Biases(Term):
    """a + b. The likelihood says where they start, and whether they are learned."""

    def value(self, cells: "Cells") -> Any:
        return cells.row["bias"] + cells.column["bias"]


TERMS: dict[str, Term] = {"biases": Biases()}


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Turns two encoded sides into cells, whose score is μ. A subclass may add to that.

    Attributes:
        terms: names in `TERMS`.
    """

    terms: tuple[str, ...] = ("biases",)

    def score(self, cells: "Cells") -> Any:
        """What `cells.score` gives."""
        return cells.mu

    def pair_parameters(self, model: Any, rows: np.ndarray, columns: np.ndarray) -> Numbers:
        """What `score` reads from `cells.pair`, for a trained model's `[n]` cells by position."""
        return {}

    def pairs(self, rows: Encoded, columns: Encoded, shared: Numbers) -> "Cells":
        """`[n]` cells: each row with its column."""
        products = ops.paired_products(rows.factors, columns.factors)
        return Cells(products, rows.numbers, columns.numbers, shared, self)

    def grid(self, rows: Encoded, columns: Encoded, shared: Numbers) -> "Cells":
        """`[rows, columns]` cells: every row with every column."""
        down = {name: x[:, None] for name, x in rows.numbers.items()}
        products = ops.all_products(rows.factors, columns.factors)
        return Cells(products, down, columns.numbers, shared, self)


@dataclasses.dataclass(frozen=True)
class Cells:
    """Some cells' `products` θ·β, and the numbers by name that broadcast against those."""

    products: Any
    row: Numbers
    column: Numbers
    shared: Numbers
    scorer: Scorer = dataclasses.field(default_factory=Scorer)
    pair: Numbers = dataclasses.field(default_factory=dict)  # of the cells themselves

    def paired(self, numbers: Numbers) -> "Cells":
        return dataclasses.replace(self, pair=numbers)

    @property
    def mu(self) -> Any:
        """The paper's μ."""
        mu = self.products
        for name in self.scorer.terms:
            mu = mu + TERMS[name].value(self)
        return mu

    @property
    def score(self) -> Any:
        """What ranks the cells, and sets the chance that each is filled."""
        return self.scorer.score(self)
