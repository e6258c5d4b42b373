"""How much less is known of a row whose numbers lie beyond those that a network trained on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfp_lambert.network.ensemble import soften
from tfp_lambert.network.features import Encoded


class Ranges(NamedTuple):
    """The range of each of `[n]` softened numbers, and how fast it moves the median in there.

    Beyond its range, a number's effect may go on at that rate or stop. A network follows a trend
    only in part, and its members agree on that, so their disagreement does not show the doubt.
    """

    lowest: np.ndarray
    highest: np.ndarray
    rates: np.ndarray

    @classmethod
    def of(
        cls, median: Callable[[Encoded], np.ndarray], rows: Encoded, probes: Encoded
    ) -> "Ranges":
        """From arrays of training rows, and a few of them at which the `median` is asked for."""
        numbers = np.nan_to_num(soften(np.float64(rows.numbers)).numpy())  # a gap at the center
        deviations = numbers.std(axis=0)
        known, rates = median(probes), np.zeros(len(deviations))
        for position in np.flatnonzero(deviations):
            centered = probes.numbers.copy()
            centered[:, position] *= 0.0  # which keeps the gaps
            effects = known - median(probes._replace(numbers=centered))
            rates[position] = effects.std() / deviations[position]
        return cls(numbers.min(axis=0), numbers.max(axis=0), rates)

    def variance(self, numbers: tf.Tensor) -> tf.Tensor:
        """`[rows]`, what float64 `[rows, n]` numbers add to the square of the scale."""
        softened = soften(tf.where(tf.math.is_nan(numbers), tf.zeros_like(numbers), numbers))
        excess = tf.nn.relu(tf.maximum(softened - self.highest, self.lowest - softened))
        return tf.reduce_sum(tf.square(self.rates * excess), axis=1)
