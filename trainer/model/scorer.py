"""The score μ: θ·β plus some terms. Training, queries and the SavedModel all get it here."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.data.counts import Counts
from trainer.model import ops
from trainer.model.encoder import Encoded

Numbers = Mapping[str, Any]
Constants = dict[str, np.ndarray]


class Part:
    """A term or a likelihood. It names the numbers that it reads, and the model holds them."""

    # The numbers that are learned for each key, from 0, with their priors' precisions.
    offsets: ClassVar[Mapping[str, float]] = {}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """Fixed `[keys]` numbers of the rows and of the columns."""
        return {}, {}

    def shared(self, counts: Counts) -> dict[str, float]:
        """The starting values of the numbers that are learned for the whole matrix."""
        return {}


class Term(Part, abc.ABC):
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
    """Turns two encoded sides into cells. `terms` are names in `TERMS`."""

    terms: tuple[str, ...] = ("biases",)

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

    @property
    def score(self) -> Any:
        """The paper's μ."""
        score = self.products
        for name in self.scorer.terms:
            score = score + TERMS[name].value(self)
        return score
