"""The parts of a recipe that the comparison models have in common."""

import math

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Recipe

_TEXT_EPOCHS = {"fast": 2, "balanced": 6, "best": 20}
_TABLE_EPOCHS = {"fast": 6, "balanced": 12, "best": 24}


def text_recipe(preset: str, **tuned: float) -> Recipe:
    return Recipe(epochs=_TEXT_EPOCHS[preset], **tuned)


def table_recipe(counts: Counts, dim: int, preset: str, prior: float) -> Recipe:
    """A prior that grows with the root of a key's filled cells, as its gradient's noise does."""
    return Recipe(
        learning_rate=min(0.3, 1.2 / math.sqrt(dim)),
        prior=prior,
        epochs=_TABLE_EPOCHS[preset],
        prior_power=0.5,
        noise=0.1 * min(1.0, 8 / math.sqrt(dim)),
    )
