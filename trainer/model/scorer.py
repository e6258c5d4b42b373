"""The score. Training, queries and the SavedModel all get it here.

μ is θ·β plus some terms, and is what training learns. On a table of counts, validation may then
blend it with other signals.
"""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.counting.counts import Counts
from trainer.model import ops
from trainer.model.encoder import Encoded
from trainer.recommend.signals.blend import Weights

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

# The smaller come first, so that few sums are as large as a grid.
SIGNALS: dict[str, Callable[["Cells"], Any]] = {
    "one": lambda cells: 1.0,
    "column_bias": lambda cells: cells.column["bias"],
    "popularity": lambda cells: cells.column["popularity"],
    "demand": lambda cells: cells.column["demand"],
    "trend": lambda cells: cells.column["demand"] - cells.column["popularity"],
    "row_bias": lambda cells: cells.row["bias"],
    "breadth": lambda cells: cells.row["breadth"],
    "activity": lambda cells: cells.row["activity"],
    "match": lambda cells: cells.products,
    "mu": lambda cells: cells.mu,
    "neighbours": lambda cells: cells.pair["neighbours"],
    "kinship": lambda cells: cells.pair["kinship"],
    "times": lambda cells: cells.pair["times"],
    "lately": lambda cells: cells.pair["lately"],
    "just": lambda cells: cells.pair["just"],
}


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Turns two encoded sides into cells. `terms` are names in `TERMS`.

    Without `weights` of `SIGNALS` the score is μ. With them, the cells need their `pair` numbers.
    """

    terms: tuple[str, ...] = ("biases",)
    weights: Weights = dataclasses.field(default_factory=dict)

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
    pair: Numbers = dataclasses.field(default_factory=dict)  # from `Past.signals`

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
        if not self.scorer.weights:
            return self.mu
        score = sum(self.parts("other").values())
        for group, members in self.groups().items():
            score = ops.where(members, sum(self.parts(group).values()), score)
        return score

    def groups(self) -> dict[str, Any]:
        """Which cells are in each group but `other`. See `Weights`."""
        groups = {}
        if "new" in self.scorer.weights:
            groups["new"] = self.column["new"] > 0
        if "own" in self.scorer.weights and "times" in self.pair:
            groups["own"] = self.pair["times"] > 0
        return groups

    def parts(self, group: str) -> dict[str, Any]:
        """What each signal adds to the score of a cell in this group."""
        weights = self.scorer.weights[group]
        return {name: weights[name] * own(self) for name, own in SIGNALS.items() if name in weights}
