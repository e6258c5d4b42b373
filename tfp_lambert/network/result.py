"""A fit of `regress(network=True)`: the better model, and how each did on held-out rows."""

import dataclasses
import math
import os
from typing import Any, NamedTuple, Protocol

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.columns import named_columns
from tfp_lambert.estimation.arguments import checked_level
from tfp_lambert.estimation.quantiles import Interval
from tfp_lambert.estimation.support import Support
from tfp_lambert.estimation.tables import aligned
from tfp_lambert.export import format
from tfp_lambert.export.inputs import as_arrays, in_batches
from tfp_lambert.export.servable import Part, Servable
from tfp_lambert.network.features import Encoded, Features
from tfp_lambert.network.sampling import Rows

# With fewer held-out rows, chance moves a coverage of 90% by more than 3 points.
_FEW_ROWS = 100


class Candidate(Protocol):
    """A fitted model, which gives a float64 distribution with a batch member for each row."""

    @property
    def link(self) -> str: ...

    def __call__(self, encoded: Encoded) -> tfd.Distribution: ...


class Score(NamedTuple):
    """How a model did on held-out rows. With censored values, only `nll` can be measured.

    Attributes:
        nll: The mean negative log-likelihood, in the values' own units.
        median_error: The mean absolute error of the median.
        coverage: The share of values within their 90% intervals.
        above: The share of values above their 99% quantiles.
    """

    link: str
    nll: float
    median_error: float = math.nan
    coverage: float = math.nan
    above: float = math.nan

    @classmethod
    def of(cls, candidate: Candidate, encoded: Encoded, rows: Rows, limits: np.ndarray) -> "Score":
        """`limits` has, for each censored row, the value that it is known to exceed."""

        def mean(values: Any) -> float:
            return float(np.average(values, weights=rows.weights))

        distribution, y = candidate(encoded), rows.y
        log_prob = distribution.log_prob(y)
        if rows.censored.any():
            log_prob = np.where(rows.censored, distribution.log_survival_function(limits), log_prob)
            return cls(candidate.link, -mean(log_prob))
        lower, median, upper, top = distribution.quantile(np.c_[[0.05, 0.5, 0.95, 0.99]]).numpy()
        shares = mean((lower <= y) & (y <= upper)), mean(y > top)
        return cls(candidate.link, -mean(log_prob), mean(np.abs(y - median)), *shares)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NetworkResult:
    """What `regress` returns with `network=True`. Printing it shows `summary()`.

    Attributes:
        kept: "network" or "linear", whichever had the higher likelihood on the held-out rows,
            unless its intervals held far too few of them.
        scores: Of "network", "linear" and "gaussian" on those rows. One that failed is left out.
        size: The number of rows in the table.
        held_out: How many of them no model was fitted to before it was scored.
        support: The bounds, the point masses, and whether the values are counts.
    """

    kept: str
    scores: dict[str, Score]
    size: int
    held_out: int
    support: Support
    _notes: list[str]
    _target: str
    _features: Features
    _model: Candidate

    @property
    def link(self) -> str:
        """The link function of the model that was kept."""
        return self._model.link

    @property
    def left_out(self) -> list[str]:
        """The predictors that are not used, as they are constant, empty or identifiers."""
        used = self._features.columns
        return [column.name for column in self._features.given if column not in used]

    def distribution_at(self, x: Any) -> tfd.Distribution:
        """The TFP distribution of `y`, with a batch member for each row of `x`."""
        return self._distribution(as_arrays(self._features.columns, named_columns(x)))

    def predict(self, x: Any, level: float = 0.95) -> Interval:
        """For each row of `x`, the median of `y` and an interval that holds a new `y`."""
        levels = 0.5 + 0.5 * checked_level(level) * np.c_[[0.0, -1.0, 1.0]]
        batches = in_batches(as_arrays(self._features.columns, named_columns(x)))
        return Interval(
            *np.hstack([self._distribution(batch).quantile(levels) for batch in batches])
        )

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the model that was kept as a SavedModel over the raw columns. See `load_fit`."""
        format.export(self.servable(), folder)

    def servable(self) -> Servable:
        """What `export` writes."""
        scores = {
            name: {key: value for key, value in score._asdict().items() if value == value}
            for name, score in self.scores.items()
        }
        about = {
            "fit": self.kept,
            "rows": self.size,
            "link": self.link,
            "assumes": " ".join(self.support.describe()) or None,
            "held_out": {"rows": self.held_out, **scores},
            "predictors": self._features.usual,
        }
        features, model = self._features, self._model
        return Servable(self._target, features.columns, lambda x: [Part(model(features(x)))], about)

    def summary(self) -> str:
        """The models' scores side by side, and what was assumed and left out."""
        table = [[f"On {self.held_out:,} held-out rows", "link", "NLL", "median's error"]]
        table[0] += ["in 90% interval", "above 99%"]
        for name, score in self.scores.items():
            formats = zip(score[1:], (".3f", ".5g", ".1%", ".1%"), strict=True)
            figures = ["-" if math.isnan(value) else f"{value:{form}}" for value, form in formats]
            table.append([name + " (kept)" * (name == self.kept), score.link, *figures])
        lines = [
            f"A network beside the linear fit, on {self.size:,} rows",
            *self.support.describe(),
        ]
        if self.left_out:
            names = ", ".join(map(repr, self.left_out))
            lines.append(f"Left out as constant, empty or identifiers: {names}.")
        lines += aligned(table)
        lines += self._notes
        if self.held_out < _FEW_ROWS:
            lines.append("So few rows make these figures, and the choice, rough.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()

    def _distribution(self, arrays: list[np.ndarray]) -> tfd.Distribution:
        columns = zip(arrays, self._features.columns, strict=True)
        return self._model(self._features([tf.constant(x, column.dtype) for x, column in columns]))
