"""The senses of words: for each, a mixture of normal distributions over its uses."""

import dataclasses

import numpy as np

from trainer.model.parts import Part

FEWEST_USES = 40
"""A rarer word is not tried for senses."""

SENSE_WEIGHT = 0.4
"""How far a word's vector in a sentence moves towards its likely senses."""
TOPIC_WEIGHT = 0.3
"""How far it moves towards the sentence's topic, in units of its length."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixtures(Part):
    """The senses of all words. A word with only one sense has no entries.

    Word `w` has the senses `starts[w]:starts[w + 1]`, most common first.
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
