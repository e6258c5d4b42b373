"""The parts of a recipe that the models have in common."""

import math

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Recipe
from trainer.likelihoods.table_statistics import epochs_for, noise_precision

_TEXT_EPOCHS = {"fast": 1, "balanced": 4, "best": 12}
_TABLE_EPOCHS = {"fast": 6, "balanced": 12, "best": 24}

# A table's counts may be of any size, and a clip that suits text would hide all the large ones.
UNCLIPPED = 1e9


def text_recipe(preset: str, prior: float, inertia: float, tied: bool) -> Recipe:
    """Every model was best near the same rate and mix. Their losses differ in scale."""
    return Recipe(
        learning_rate=0.1,
        prior=prior,
        epochs=_TEXT_EPOCHS[preset],
        context_weight=0.2,
        power=0.4,
        tied=tied,
        inertia=inertia,
    )


def table_recipe(counts: Counts, dim: int, preset: str, slope: float) -> Recipe:
    """A prior that grows with the root of a key's filled cells, as its gradient's noise does.

    Args:
        slope: about how hard a filled cell pulls on its score.
    """
    return Recipe(
        learning_rate=min(0.3, 1.2 / math.sqrt(dim)),
        prior=slope * noise_precision(counts),
        epochs=epochs_for(counts, _TABLE_EPOCHS[preset]),
        prior_power=0.5,
        noise=0.1 * min(1.0, 8 / math.sqrt(dim)),
    )
