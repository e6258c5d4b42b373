"""Trains word vectors under variants of the Lambert likelihood that need no clipped gradients.

    python -m benchmarks.tails COUNTS BENCHMARKS [--variants heavy] [--dim 300] [--seed 0]

COUNTS is from `lambert count`, and BENCHMARKS as for `benchmarks.models`. A variant stands in for
`lmf` on text, and all else is the default.
"""

import argparse
import dataclasses
import math
from typing import Any
from unittest import mock

import tensorflow as tf

import trainer
from benchmarks import quality
from benchmarks.models import add_arguments
from tfp_lambert import SkewLambertW, TailLambertWNormal
from trainer.cli.output import print_table
from trainer.model.likelihoods import LIKELIHOODS, lmf
from trainer.model.scorer import Cells

UNCLIPPED = 1e4  # a `--clip` that no gradient reaches


@dataclasses.dataclass(frozen=True)
class Variant:
    """A variant of the likelihood and its training. The defaults are those of `lmf`.

    Attributes:
        tailweight: Goerg's δ for the log count.
        shape: makes the rate of meeting a gamma variable, so an empty cell's gradient is at most
            this.
        single: the typical weight of one meeting. With it, the log count's median falls to its
            logarithm for rare pairs, and they meet as much more often as it is below 1.
    """

    tailweight: float = 0.0
    skewness: float = -0.1
    scale_floor: float = 0.5
    shape: float | None = None
    single: float | None = None
    clip: float = 8.0
    prior: float = 20.0


VARIANTS = {
    "lmf": Variant(),
    "unclipped": Variant(clip=UNCLIPPED),
    "heavy": Variant(tailweight=0.2, skewness=0.0, clip=UNCLIPPED),
    "heavy-both": Variant(tailweight=0.1, skewness=0.0, shape=2.0, clip=UNCLIPPED),
    "heavy-weighted": Variant(tailweight=0.1, skewness=0.0, shape=2.0, single=0.3, clip=UNCLIPPED),
}


class HeavyTailed(lmf.Lambert):
    """The likelihood of a `variant`, which a subclass sets."""

    variant: Variant

    def empty_loss(self, cells: Cells) -> Any:
        variant = self.variant
        log_rate = cells.score - math.log(variant.single or 1.0)
        if variant.shape:
            return variant.shape * tf.nn.softplus(log_rate - math.log(variant.shape))
        return tf.exp(tf.minimum(log_rate, 20.0))

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        variant = self.variant
        score = cells.score
        if variant.single:
            log_single = math.log(variant.single)
            loc = log_single + tf.nn.softplus(score - log_single)
        else:
            loc = tf.nn.elu(score)
        paper_variance = 0.318 / tf.cosh(tf.clip_by_value(score - 1, -20, 20))
        scale = tf.sqrt(paper_variance + variant.scale_floor**2)
        base = TailLambertWNormal(0.0, 1.0, variant.tailweight)
        log_count = SkewLambertW(base, loc, scale, variant.skewness)

        log_prob_filled = tf.math.log(1e-12 - tf.math.expm1(-self.empty_loss(cells)))
        log_values = tf.math.log(values)
        return log_values - log_prob_filled - log_count.log_prob(log_values)


def run(variant: Variant, counts: trainer.Counts, arguments: argparse.Namespace) -> list[float]:
    """Trains with the variant in place of `lmf`, and returns `quality.FIGURES`."""
    likelihood = type("VariantLikelihood", (HeavyTailed,), {"variant": variant})
    with mock.patch.dict(LIKELIHOODS, lmf=[likelihood]):
        model = trainer.MatrixFactorization(
            counts, arguments.dim, clip=variant.clip, prior=variant.prior, seed=arguments.seed
        )
        model.compile()
        model.fit(counts.dataset(), verbose=0)
        return quality.figures(quality.score(model.factorization(), arguments.benchmarks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    counts = trainer.load_counts(arguments.counts)
    rows = [[name, *run(VARIANTS[name], counts, arguments)] for name in arguments.variants]
    print_table(["variant", *quality.FIGURES], rows)


if __name__ == "__main__":
    main()
