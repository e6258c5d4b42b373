"""The senses of words: for each, a mixture of normal distributions over its uses."""

import dataclasses

import numpy as np

from trainer.model.parts import Part

FEWEST_USES = 40
"""A rarer word is not tried for senses."""

# How far a word's vector in a sentence follows its likely senses, and the sentence's topic.
SENSE_WEIGHT, TOPIC_WEIGHT = 0.4, 0.3


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixtures(Part):
    """Word `w` has the senses `starts[w]:starts[w + 1]`, most common first. None stands for one.

    A sense's log-probability for a use `x` is `slopes · x + intercept`, less a constant.

    Attributes:
        starts: `[words + 1]` int64. All other arrays are float32.
        shares: `[senses]`, of their words' uses.
        vectors: `[senses, dim]`. By their shares, they average to their word's.
        slopes, intercepts: `[senses, axes]` and `[senses]`.
        centre, basis: those of the uses' `Axes`.
    """

    prefix = "mixtures"

    starts: np.ndarray
    shares: np.ndarray
    vectors: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    centre: np.ndarray
    basis: np.ndarray
