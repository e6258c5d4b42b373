"""The score. Training, queries and the SavedModel all get it here.

μ is θ·β plus some terms, and is what training learns. A component may add to it afterwards: on a
table of counts, validation may blend it with other signals.
"""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from trainer.model import ops
from trainer.model.encoder import Encoded

if TYPE_CHECKING:
    from trainer.counting.counts import Counts
    from trainer.model.factorization import Factorization

NamedParameters = Mapping[str, Any]
"""Parameters by name, as floats, arrays or tensors."""

Constants = dict[str, np.ndarray]
"""One side's fixed `[keys]` parameters, by name."""


class Parametrized:
    """A term or a likelihood. It names the parameters that it reads, and the model holds them.

    Attributes:
        offsets: the parameters that are learned for each key, with the precisions of their priors.
            They start at 0.
    """

    offsets: ClassVar[Mapping[str, float]] = {}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """The fixed parameters of the rows, and those of the columns."""
        return {}, {}

    def shared(self, counts: Counts) -> dict[str, float]:
        """The starting values of the parameters that are learned for the whole matrix."""
        return {}


class Term(Parametrized, abc.ABC):
    """Something that is added to θ·β."""

    def applies(self, counts: Counts) -> bool:
        """Whether a model of these counts has the term."""
        return True

    @abc.abstractmethod
    def value(self, cells: Cells) -> Any:
        """The term of each cell. It must work on arrays and tensors: see `trainer.model.ops`."""


class Biases(Term):
    """The row's bias plus the column's. The likelihood says where they start, and if they learn."""

    def value(self, cells: Cells) -> Any:
        return cells.row["bias"] + cells.column["bias"]


TERMS: dict[str, Term] = {"biases": Biases()}
"""All the terms, by the names that a manifest stores."""


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Turns two encoded sides into cells, whose score is μ. A subclass may add to that.

    Attributes:
        terms: names in `TERMS`.
    """

    terms: tuple[str, ...] = ("biases",)

    def score(self, cells: Cells) -> Any:
        """What `cells.score` gives."""
        return cells.mu

    def log_rate(self, cells: Cells) -> Any:
        """What `cells.log_rate` gives."""
        return cells.score

    def pair_parameters(
        self, model: Factorization, rows: np.ndarray, columns: np.ndarray
    ) -> NamedParameters:
        """What `score` reads from `cells.pair`, for a trained model's `[n]` cells by position."""
        return {}

    def pairs(self, rows: Encoded, columns: Encoded, shared: NamedParameters) -> Cells:
        """`[n]` cells: each row with its column."""
        products = ops.paired_products(rows.factors, columns.factors)
        return Cells(products, rows.parameters, columns.parameters, shared, self)

    def grid(self, rows: Encoded, columns: Encoded, shared: NamedParameters) -> Cells:
        """`[rows, columns]` cells: every row with every column."""
        row_parameters = {name: values[:, None] for name, values in rows.parameters.items()}
        products = ops.all_products(rows.factors, columns.factors)
        return Cells(products, row_parameters, columns.parameters, shared, self)


@dataclasses.dataclass(frozen=True)
class Cells:
    """Some cells, with all that their score and their likelihood read.

    Attributes:
        products: θ·β, in any shape. All the parameters broadcast against it.
        row, column: the parameters of each cell's row and column.
        shared: those of the whole matrix.
        scorer: what computes `score`.
        pair: those of the cells themselves.
    """

    products: Any
    row: NamedParameters
    column: NamedParameters
    shared: NamedParameters
    scorer: Scorer = dataclasses.field(default_factory=Scorer)
    pair: NamedParameters = dataclasses.field(default_factory=dict)

    def paired(self, parameters: NamedParameters) -> Cells:
        """With these parameters as `pair`."""
        return dataclasses.replace(self, pair=parameters)

    @property
    def mu(self) -> Any:
        """The paper's μ."""
        mu = self.products
        for name in self.scorer.terms:
            mu = mu + TERMS[name].value(self)
        return mu

    @property
    def score(self) -> Any:
        """What ranks the cells."""
        return self.scorer.score(self)

    @property
    def log_rate(self) -> Any:
        """A cell of counts is filled with the probability `1 - exp(-exp(log_rate))`."""
        return self.scorer.log_rate(self)
