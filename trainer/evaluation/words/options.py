"""Options of scoring on benchmarks."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from trainer.config.options import Help, Options


class EvaluationOptions(Options, frozen=True):
    """The flags of `lambert evaluate`, and the keywords of `evaluate` and `compare`."""

    method: Annotated[Literal["3cosadd", "3cosmul"], Help("how analogies are answered")] = "3cosadd"
    max_vocab: Annotated[int | None, Help("use only each model's first N words", minimum=1)] = None
    shared_vocab: Annotated[bool, Help("use only the words that every model has")] = False
    keep_case: Annotated[bool, Help("match words in their exact case")] = False
    guess: Annotated[
        bool, Help("score all word pairs, with unseen words guessed from their spelling")
    ] = False
    resamples: Annotated[
        int,
        Help(
            "the number of bootstrap resamples for confidence intervals; 0 for none",
            minimum=0,
            maximum=100_000,
        ),
    ] = 1000
    level: Annotated[
        float,
        Help(
            "the level of the confidence intervals, or for a test table of the predictive "
            "ones, where it defaults to 0.9",
            minimum=0.01,
            maximum=0.999,
        ),
    ] = 0.95
    seed: Annotated[int, Help("seed of the bootstrap", minimum=0)] = 0
    encoding: Annotated[str, Help("encoding of benchmark and vector files")] = "utf-8"

    def interval(self, resampled: ArrayLike) -> tuple[float | None, float | None]:
        """The ends of the central `level` of a statistic's bootstrap values, if there are any."""
        values = np.asarray(resampled)
        if not values.size:
            return None, None
        lower, upper = np.quantile(values, [(1 - self.level) / 2, (1 + self.level) / 2]).tolist()
        return lower, upper
