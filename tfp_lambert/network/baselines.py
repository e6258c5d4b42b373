"""What a network must beat: `regress` on the same columns, and a Gaussian by least squares."""

import dataclasses

import numpy as np
import tensorflow as tf
from scipy import special
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.skew import SkewLambertWNormal
from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.linear import RegressionResult
from tfp_lambert.estimation.observations import Observations
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.support import Support
from tfp_lambert.network.features import Encoded, Features
from tfp_lambert.network.sampling import Rows

# A category or a gap has a slope if this many rows have it, and as many lack it.
_LEAST_ROWS = 5
_ROWS_FOR_A_SLOPE = 4
_MOST_SLOPES = 100
# With fewer rows for each slope, heavy tails let a line pass through many rows and ignore the rest.
_ROWS_FOR_TAILS = 20
_DEPENDENT = 1e-4  # the share of a column's spread that the earlier ones must leave
_CENSORING_ROUNDS = 50


@dataclasses.dataclass(frozen=True)
class Terms:
    """Encoded rows as a table for a linear fit. What is unknown in a row takes its mean.

    The candidates are each number, a mark of each number's gaps, and marks of frequent codes.

    Attributes:
        code_columns, codes: For each mark of a code, its column among the categories, and the code.
        chosen: The positions of the `k` candidates that are used.
        sources: `[k]`, the position of each one's column among the features' columns.
        means: `[k]`.
        is_gap_known: For each of the features' columns, whether its gaps have a slope.
    """

    features: Features
    code_columns: np.ndarray
    codes: np.ndarray
    chosen: np.ndarray
    sources: np.ndarray
    means: np.ndarray
    is_gap_known: np.ndarray

    @classmethod
    def of(cls, features: Features, encoded: Encoded) -> "Terms":
        marks = [
            (rows, column, code)
            for column, codes in enumerate(encoded.codes.numpy().T)
            for code, rows in enumerate(np.bincount(codes))
            if rows >= _LEAST_ROWS
        ]
        frequent = sorted(marks, reverse=True)[: 2 * _MOST_SLOPES]
        _, code_columns, codes = np.array(frequent, np.int32).reshape(-1, 3).T
        table = _candidates(encoded, code_columns, codes).numpy()
        is_mark = np.arange(table.shape[1]) >= len(features.sources)
        is_rare = is_mark & (table.sum(axis=0) < _LEAST_ROWS)
        limit = min(_MOST_SLOPES, len(table) // _ROWS_FOR_A_SLOPE)
        chosen = _independent(table * ~is_rare, limit)
        sources = np.r_[features.sources, features.sources, len(features.numbers) + code_columns]
        is_gap_known = features.gaps(encoded).numpy().sum(axis=0) >= _LEAST_ROWS
        means = table[:, chosen].mean(axis=0)
        return cls(features, code_columns, codes, chosen, sources[chosen], means, is_gap_known)

    def unknown(self, encoded: Encoded) -> tf.Tensor:
        """`[rows, columns]`: where a row has a gap, or a category, that the fit has not met."""
        return self.features.gaps(encoded) & ~self.is_gap_known

    def __call__(self, encoded: Encoded) -> tf.Tensor:
        """The `[rows, k]` float64 table."""
        table = tf.gather(_candidates(encoded, self.code_columns, self.codes), self.chosen, axis=1)
        return tf.where(tf.gather(self.unknown(encoded), self.sources, axis=1), self.means, table)


@dataclasses.dataclass(frozen=True)
class Linear:
    """A fit of `regress`, whose scale allows for its estimated slopes and for what a row lacks.

    Attributes:
        variances: For each of the features' columns, the variance of its effect on the median.
    """

    terms: Terms
    result: RegressionResult
    variances: np.ndarray

    @classmethod
    def of(cls, features: Features, rows: Rows, support: Support, options: FitOptions) -> "Linear":
        """Raises a ValueError if there is no fit."""
        encoded = features.encode(rows.x)
        terms = Terms.of(features, encoded)
        table = terms(encoded).numpy()
        if len(table) < _ROWS_FOR_TAILS * (1 + table.shape[1]):
            options = FitOptions("s", base="normal", link=options.link or "auto")
        observations = Observations.of(rows.y, support, rows.weights, rows.censored)
        result = RegressionResult.of(Design.between(table, observations), options)
        if not result.converged:
            raise ValueError(f"It did not converge: {result.failure}.")
        slopes = np.array(list(result.params.values())[1 : 1 + table.shape[1]])
        effects = (table * slopes) @ (terms.sources[:, None] == np.arange(len(features.columns)))
        return cls(terms, result, effects.var(axis=0))

    @property
    def link(self) -> str:
        return self.result.link

    def __call__(self, encoded: Encoded) -> tfd.Distribution:
        """The float64 distribution of the values, with a batch member for each row."""
        fitted = self.result.distribution_of(self.terms(encoded))
        body = fitted.distribution if isinstance(fitted, BoundedLambertW) else fitted
        coefficients, rows = 1 + len(self.terms.chosen), self.result.size
        square = tf.square(body.scale) * (rows + coefficients) / (rows - coefficients)
        unknown = tf.cast(self.terms.unknown(encoded), tf.float64)
        widened = body.copy(scale=tf.sqrt(square + tf.linalg.matvec(unknown, self.variances)))
        return widened if body is fitted else fitted.copy(distribution=widened)


@dataclasses.dataclass(frozen=True)
class Gaussian:
    """Least squares with normal errors. It gets the same support, so that likelihoods compare."""

    terms: Terms
    support: Support
    coefficients: np.ndarray
    scale: float
    masses: np.ndarray
    link = "identity"

    @classmethod
    def of(cls, features: Features, rows: Rows, support: Support) -> "Gaussian":
        at_masses = support.at_masses(rows.y)
        masses = np.average(at_masses, axis=1, weights=rows.weights) + 0.5 / (len(rows.y) + 1)
        rows = rows.take(~at_masses.any(axis=0))
        encoded = features.encode(rows.x)
        terms = Terms.of(features, encoded)
        table = np.column_stack([np.ones(len(rows.y)), terms(encoded)])
        root = np.sqrt(rows.weights)
        solver = np.linalg.pinv(table * root[:, None]) * root
        # Expectation-maximization: a limit becomes the mean and the variance of what lies above it.
        y, variances = rows.y, np.zeros(len(rows.y))
        for _ in range(_CENSORING_ROUNDS if rows.censored.any() else 1):
            coefficients = solver @ y
            means = table @ coefficients
            scale = np.sqrt(np.average((y - means) ** 2 + variances, weights=rows.weights))
            z = (rows.y - means) / scale
            hazard = np.sqrt(2.0 / np.pi) / special.erfcx(z / np.sqrt(2.0))
            y = np.where(rows.censored, means + scale * hazard, rows.y)
            variances = rows.censored * scale**2 * (1.0 + z * hazard - hazard**2)
        return cls(terms, support, coefficients, float(scale), masses)

    def __call__(self, encoded: Encoded) -> tfd.Distribution:
        """As for `Linear`."""
        loc = self.coefficients[0] + tf.linalg.matvec(self.terms(encoded), self.coefficients[1:])
        body = SkewLambertWNormal(loc, self.scale, 0.0)
        return self.support.distribution(body, self.link, *self.masses)


def _candidates(encoded: Encoded, code_columns: np.ndarray, codes: np.ndarray) -> tf.Tensor:
    is_gap = tf.math.is_nan(encoded.numbers)
    has_code = tf.equal(tf.gather(encoded.codes, code_columns, axis=1), codes)
    marks = tf.cast(tf.concat([is_gap, has_code], axis=1), tf.float64)
    return tf.concat([tf.where(is_gap, np.float64(0.0), encoded.numbers), marks], axis=1)


def _independent(table: np.ndarray, limit: int) -> np.ndarray:
    """The positions of the first `limit` columns that do not follow from those before them."""
    chosen: list[int] = []
    basis = np.zeros((limit, len(table)))
    for position, column in enumerate((table - table.mean(axis=0)).T):
        rest = column - (basis @ column) @ basis
        is_new = np.linalg.norm(rest) > _DEPENDENT * np.linalg.norm(column)
        if len(chosen) < limit and np.ptp(column) > 0.0 and is_new:
            basis[len(chosen)] = rest / np.linalg.norm(rest)
            chosen.append(position)
    return np.array(chosen, int)
