"""Held-out log-probability of a table of counts under lmf, poisson and negbin, at the same rank.

    python -m benchmarks.tables.likelihoods user_artists.dat [--dim 64] [--models lmf negbin]

20% of the cells, empty or not, are masked. The figure is their log-probability, divided by the
filled ones among them. lmf keeps its default prior and is not calibrated. The others run with
several multiples of their default priors, as their validation trials do.
"""

import argparse

import trainer
from trainer.cli.output import print_table

MULTIPLES = {"lmf": (1,), "negbin": (4, 8, 32), "poisson": (1, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs")
    parser.add_argument("--dim", type=int, default=64)
    parser.add_argument("--models", nargs="+", choices=MULTIPLES, default=MULTIPLES)
    arguments = parser.parse_args()
    training, test = trainer.count_table(arguments.pairs, input="pairs").split(0.2)
    shards, test_shards = training.dataset(mode="dense"), test.dataset(mode="dense")
    rows = []
    for name in arguments.models:
        usual = trainer.MatrixFactorization(
            training, arguments.dim, name
        ).model_config.training.prior
        for multiple in MULTIPLES[name]:
            model = trainer.MatrixFactorization(
                training, arguments.dim, name, prior=multiple * usual
            )
            model.compile()
            model.fit(shards, verbose=0)
            rows.append([name, model.model_config.training.prior, -model.evaluate(test_shards)])
    print_table(["model", "prior", "log-probability"], rows)


if __name__ == "__main__":
    main()
