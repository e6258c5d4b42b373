"""The senses of words: for each, a mixture of normal distributions over its uses."""

import dataclasses

import numpy as np

from trainer.model.parts import Part
from trainer.usage.uses import Axes

FEWEST_USES = 40
"""A rarer word is not tried for senses."""

SENSE_WEIGHT = 0.4
"""How far a word's vector in a sentence moves towards its likely senses."""
TOPIC_WEIGHT = 0.3
"""How far it moves towards the sentence's topic, in units of its length."""

# A sense's variance, in units of the usual variance of a word's uses. One sense varies more in
# some directions than in others, and with less room a word would be cut up along those.
_BREADTH = 1.5
_MIN_PRECISION = 8.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixtures(Part):
    """The senses of all words. A word with only one sense has no entries.

    Word `w` has the senses `starts[w]:starts[w + 1]`, most common first. A sense's share, times
    its likelihood ratio for a use `x`, is `exp(slopes · x + intercept)`. See `evidence.fits`.
    Models before version 3 lack the last three arrays.

    Attributes:
        starts: `[words + 1]` int64.
        shares: `[senses]`, of their words' uses.
        vectors: `[senses, dim]`. By their shares, they average to their word's.
        slopes, intercepts: `[senses, axes]` and `[senses]`.
        centre, basis: those of the uses' `Axes`.
        calibration: the numbers of a `Calibration`, in its order.
        contexts: `[senses, n]` int32 positions of the words that tell of each, padded with -1.
        mean_uses: `[frequent words, axes]` float16, by which to judge a word with one sense.
    """

    prefix = "mixtures"

    starts: np.ndarray
    shares: np.ndarray
    vectors: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    centre: np.ndarray
    basis: np.ndarray
    calibration: np.ndarray | None = None
    contexts: np.ndarray | None = None
    mean_uses: np.ndarray | None = None

    @property
    def axes(self) -> Axes:
        """The space of the uses."""
        return Axes(self.centre, self.basis)

    def of_word(self, word: int) -> slice:
        """Which senses are those of the word at this position."""
        return slice(self.starts[word], self.starts[word + 1])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Examples(Part):
    """Passages of the text that show each of the senses in `Mixtures`.

    Attributes:
        passages: `[senses, n, length]` int32 positions of words, padded with -1.
    """

    prefix = "examples"
    is_private = True

    passages: np.ndarray


def precision_on(axes: Axes) -> np.float32:
    """That of a sense's uses about its centre."""
    return np.float32(max(axes.basis.shape[2] / _BREADTH, _MIN_PRECISION))
