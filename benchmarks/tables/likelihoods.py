"""Held-out log-probability of a table of counts under lmf, poisson and negbin, at the same rank.

    python -m benchmarks.tables.likelihoods user_artists.dat [--dim 64]

20% of the cells, empty or not, are masked. The figure is their log-probability, divided by the
filled ones among them. lmf keeps its recipe's prior and is not calibrated. The others get the
prior that is best on the held-out cells themselves, in steps of 3 from their recipes'.
"""

import argparse
import functools

import trainer
from trainer.cli.output import print_table
from trainer.training.tuning import climb

STEP, REACH = 3.0, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs")
    parser.add_argument("--dim", type=int, default=64)
    arguments = parser.parse_args()
    training, test = trainer.count_table(arguments.pairs, input="pairs").split(0.2)
    shards, test_shards = training.dataset(), test.dataset()
    rows = []

    def score(name: str, step: int) -> float:
        usual = trainer.MatrixFactorization(training, arguments.dim, name).recipe.prior
        model = trainer.MatrixFactorization(training, arguments.dim, name, prior=usual * STEP**step)
        model.compile()
        model.fit(shards, verbose=0)
        rows.append([name, model.recipe.prior, -model.evaluate(test_shards)])
        return rows[-1][-1]

    score("lmf", 0)
    for name in ("negbin", "poisson"):
        climb(functools.partial(score, name), REACH, gain=0.01)
    print_table(["model", "prior", "log-probability"], rows)


if __name__ == "__main__":
    main()
