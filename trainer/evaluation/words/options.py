"""Options of scoring on benchmarks."""

import dataclasses

from trainer.model.neighbours import METHODS
from trainer.options import Options, option


@dataclasses.dataclass(frozen=True)
class EvaluationOptions(Options):
    """The flags of `lambert evaluate`, and the keywords of `evaluate` and `compare`."""

    method: str = option("3cosadd", "how analogies are answered", choices=METHODS)
    max_vocab: int | None = option(None, "use only each model's first N words", minimum=1)
    shared_vocab: bool = option(False, "use only the words that every model has")
    keep_case: bool = option(False, "match words in their exact case")
    guess: bool = option(
        False, "score all word pairs, with unseen words guessed from their spelling"
    )
    resamples: int = option(
        1000, "bootstrap resamples behind an interval; 0 for none", minimum=0, maximum=100_000
    )
    level: float = option(
        0.95,
        "level of the confidence intervals; for a test table, of the predictive ones, there 0.9",
        minimum=0.01,
        maximum=0.999,
    )
    seed: int = option(0, "seed of the bootstrap", minimum=0)
    encoding: str = option("utf-8", "encoding of benchmark and vector files")
