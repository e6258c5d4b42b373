"""A trained and calibrated ensemble, as a function from encoded rows to their distributions."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.network.calibration import Calibration
from tfp_lambert.network.features import Encoded, Features
from tfp_lambert.network.likelihood import Likelihood, Outputs, Scaling
from tfp_lambert.network.ranges import Ranges

Members = Callable[[Encoded], tf.Tensor]
"""Gives each member's outputs for each row, `[members, rows, p]`."""

# Where this share of rows lacks a column, training has met enough of them to learn their scale.
_COMMON_GAPS = 0.05
_PROBED_ROWS = 1000


class Familiar(NamedTuple):
    """What the members say of the training rows. It keeps a strange row from a narrow interval.

    Attributes:
        least_log_scale: No row gets a lower one.
        disagreement: The variance of the members' medians that calibration has allowed for. Where
            they differ more, the excess is added to the square of the scale.
        unknown_shifts: `[columns, p]`. Where a row lacks a column, they give its outputs the
            same means as those of whole rows.
        unknown_variances: `[columns]`. The variance of each column's effect on the median, which
            is then added to the square of the scale.
        ranges: They add to it where a number is lower or higher than in any training row.
    """

    least_log_scale: float
    disagreement: float
    unknown_shifts: np.ndarray
    unknown_variances: np.ndarray
    ranges: Ranges

    @classmethod
    def of(
        cls, members: Members, calibration: Calibration, features: Features, encoded: Encoded
    ) -> "Familiar":
        """From arrays of encoded training rows."""

        def mean(rows: Encoded) -> np.ndarray:
            return calibration(members(rows).numpy().mean(axis=0))

        probes = Encoded(*(array[:_PROBED_ROWS] for array in encoded))
        columns = len(features.columns)
        known = mean(probes)
        effects = np.zeros((columns, *known.shape))
        is_rare = features.gaps(encoded).numpy().mean(axis=0) < _COMMON_GAPS
        for column in np.flatnonzero(is_rare):
            effects[column] = known - mean(features.blanked(probes, np.arange(columns) == column))
        shifts, variances = effects.mean(axis=1), Outputs(*effects.var(axis=1).T).loc
        outputs = members(encoded).numpy()
        disagreements = Outputs(*outputs.var(axis=0).T).loc
        least_log_scale = float(Outputs(*calibration(outputs.mean(axis=0)).T).log_scale.min())
        ranges = Ranges.of(lambda rows: Outputs(*mean(rows).T).loc, encoded, probes)
        disagreement = float(np.quantile(disagreements, 0.9))
        return cls(least_log_scale, disagreement, shifts, variances, ranges)


@dataclasses.dataclass(frozen=True)
class Network:
    """The mean of the members' outputs, calibrated.

    Attributes:
        loss: The mean negative log-likelihood of rows that a member did not see, in `y`'s units.
    """

    features: Features
    members: Members
    likelihood: Likelihood
    scaling: Scaling
    calibration: Calibration
    familiar: Familiar
    loss: float

    @property
    def link(self) -> str:
        return self.scaling.link.name

    def __call__(self, encoded: Encoded) -> BoundedLambertW:
        """The float64 distribution of the values, with a batch member for each row."""
        members = tf.cast(self.members(encoded), tf.float64)
        mean, variance = tf.nn.moments(members, axes=[0])
        gaps = tf.cast(self.features.gaps(encoded), tf.float64)
        calibrated = self.calibration(mean) + gaps @ self.familiar.unknown_shifts
        outputs = Outputs(*tf.unstack(calibrated, axis=-1))
        disagreement = Outputs(*tf.unstack(variance, axis=-1)).loc
        square = tf.exp(2.0 * tf.maximum(outputs.log_scale, self.familiar.least_log_scale))
        square += tf.nn.relu(disagreement - self.familiar.disagreement)
        square += tf.linalg.matvec(gaps, self.familiar.unknown_variances)
        square += self.familiar.ranges.variance(encoded.numbers)
        outputs = outputs._replace(log_scale=0.5 * tf.math.log(square))
        return self.likelihood.distribution(tf.stack(outputs, axis=-1), self.scaling)
