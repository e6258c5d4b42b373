"""Training defaults, and the rules that most likelihoods make theirs by."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from trainer.counting.counts import Counts
from trainer.model.likelihoods.statistics import epochs_for, mean_value, noise_precision


@dataclasses.dataclass(frozen=True)
class TrainingDefaults:
    """The training defaults that suit a likelihood.

    Attributes:
        learning_rate: Adagrad's, at the start of training.
        prior: the precision of the Gaussian prior on a vector's coordinates.
        clip: a large one only keeps the first steps finite. A small one also stops a few
            ill-fitting cells from deciding a vector, as Huber's loss does.
        goal: what validation trials on a table of counts maximize, as `--tune` names it.
        prior_power: a key's precision is `prior` times its filled cells, relative to the median
            key's, to this power.
        prior_step: the factor between the priors that a table's validation trials try.
        epochs: for a large matrix. A small one, with few steps an epoch, gets more.
        context_weight: a word's vector is θ plus this times β.
        power: the default `--power`; `None` leaves the factors as they were trained.
        tied: on text, β is θ with some signs flipped, which halves the work.
        start: `random`, `spectral` or `svd`: see `trainer.fit.start`.
        inertia: on text, Adagrad's sums start at this times a word's filled cells. Without it
            the first step would be as large as the rate, and undo much of the spectral start.
        noise: the standard deviation of the random start.
        information: about what a filled cell adds to a posterior's precision. A guess that is too
            low starts it too wide, and the first large gradients then slow Adagrad for good.
        restarts: each validation trial is a whole run. A short round after a strong prior does not
            revive the factors that it crushed, and so misjudges a weaker one.
        doubles: a longer trial has twice the epochs, and not a quarter more. It needs `restarts`.
    """

    learning_rate: float
    prior: float
    epochs: int
    clip: float = 1e4
    goal: str = "ranking"
    prior_power: float = 0.0
    prior_step: float = 2.0
    context_weight: float = 0.0
    power: float | None = None
    tied: bool = False
    start: str = "random"
    inertia: float = 0.0
    noise: float = 0.01
    information: float = 0.25
    restarts: bool = False
    doubles: bool = False


Rule = Callable[[Counts, int, str], TrainingDefaults]
"""Makes the training defaults for some counts, `dim` and a preset."""


# A text's default epochs by its filled cells, as tuned on 1 to 64 million words of Wikipedia. Those
# of a small text take less time than the program's start, and a large text has more to teach. The
# last point continues that trend, and is not measured.
_TEXT_CELLS = 20e6, 40e6, 110e6, 200e6
_TEXT_EPOCHS = {"fast": (1, 1, 1, 2), "balanced": (4, 3, 4, 5), "best": (12, 12, 12, 15)}
# The weight shrinks the negative axes, of which a large text's start has fewer.
_CONTEXT_WEIGHTS = 0.2, 0.1, 0.1, 0.1


def text_rule(
    prior: float, inertia: float, clip: float = 5.0, tied: bool = True, learning_rate: float = 0.1
) -> Rule:
    """The rule for text. The arguments are fields of `TrainingDefaults`.

    Every model was best near the same learning rate and context weight. Their losses differ in
    scale, and so do these arguments.
    """

    def rule(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
        return TrainingDefaults(
            learning_rate=learning_rate,
            prior=prior,
            epochs=round(np.interp(counts.filled, _TEXT_CELLS, _TEXT_EPOCHS[preset])),
            clip=clip,
            context_weight=round(float(np.interp(counts.filled, _TEXT_CELLS, _CONTEXT_WEIGHTS)), 2),
            power=0.3,
            tied=tied,
            start="spectral",
            inertia=inertia,
        )

    return rule


def table_rule(
    typical_gradient: Callable[[float], float], goal: str = "ranking", clip: float = 1e9
) -> Rule:
    """The rule for a table of counts.

    Its prior grows with the root of a key's filled cells, as the noise in its gradient does.

    Args:
        typical_gradient: gives the rough size of a filled cell's gradient, from the mean count.
        goal: what validation trials maximize.
        clip: counts may be of any size, and a clip that suits text would hide the large ones.
    """

    def rule(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
        return TrainingDefaults(
            learning_rate=min(0.3, 1.2 / math.sqrt(dim)),
            prior=typical_gradient(mean_value(counts)) * noise_precision(counts),
            epochs=epochs_for(counts, {"fast": 6, "balanced": 12, "best": 24}[preset]),
            clip=clip,
            goal=goal,
            prior_power=0.5,
            noise=0.1 * min(1.0, 8 / math.sqrt(dim)),
        )

    return rule
