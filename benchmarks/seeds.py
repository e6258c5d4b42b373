"""Sets lmf beside swivel, poisson and negbin over several seeds.

    python -m benchmarks.seeds COUNTS BENCHMARKS [--dim 300] [--seeds 0 1 2] [--holdout 0.1]

Each model has its defaults. Without --holdout, the vectors are scored. With it, the figure is the
log-probability of all held-out cells, divided by the filled ones. That needs whole counts, from
`lambert count --weighting flat`, as a density cannot be set beside a probability mass. Swivel has
no probabilities.
"""

import argparse
from typing import Any

import numpy as np

import trainer
from benchmarks import quality
from benchmarks.models import add_arguments
from trainer.cli.output import print_table
from trainer.model.distributions.arrays import LambertCounts
from trainer.model.likelihoods.statistics import is_whole
from trainer.predict.calibration import set_aside, text_curves
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import Predictive

MODELS = ("lmf", "swivel", "poisson", "negbin")
MOST_CELLS = 200_000


def fitted(counts: Any, name: str, dim: int, seed: int) -> Any:
    model = trainer.MatrixFactorization(counts, dim, name, seed=seed)
    model.compile()
    model.fit(counts.dataset(), verbose=0)
    return model


def of_vectors(counts: Any, seed: int, arguments: argparse.Namespace) -> dict[str, list[float]]:
    models = ((name, fitted(counts, name, arguments.dim, seed)) for name in arguments.models)
    return {
        name: quality.figures(quality.score(model.factorization(), arguments.benchmarks))
        for name, model in models
    }


def of_cells(counts: Any, seed: int, arguments: argparse.Namespace) -> dict[str, list[float]]:
    """All train on the same cells, without those that lmf is calibrated on."""
    training, test = counts.split(arguments.holdout, seed)
    training, aside = set_aside(training, seed)
    cells, shards, found = np.concatenate(list(test.parts())), test.dataset(), {}
    cells = cells[:: 1 + len(cells) // MOST_CELLS]
    for name in (name for name in arguments.models if name != "swivel"):
        model = fitted(training, name, arguments.dim, seed)
        found[name] = [-model.evaluate(shards)]
        if name == "lmf":  # its loss is a density, so the filled cells' part is exchanged
            trained = model.factorization()
            plain, measured = map(
                Predictive, (trained, trained.specified(curves=text_curves(trained, aside)))
            )
            of_empty = found[name][0] - log_probs(plain, cells).mean()
            scores = plain.sizes(cells["row"], cells["column"])
            masses = LambertCounts(scores, plain.likelihood.settings.skewness, discrete=True)
            found[name] = [of_empty + masses.log_prob(cells["value"]).mean()]
            found["lmf, calibrated"] = [of_empty + log_probs(measured, cells).mean()]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--holdout", type=float)
    arguments = parser.parse_args()
    counts = trainer.load_counts(arguments.counts)
    if arguments.holdout and not is_whole(counts):
        parser.error("--holdout needs whole counts. Count with --weighting flat.")
    score = of_cells if arguments.holdout else of_vectors
    runs = {str(seed): score(counts, seed, arguments) for seed in arguments.seeds}
    rows = []
    for name in runs[str(arguments.seeds[0])]:
        rows += [[name, seed, *own[name]] for seed, own in runs.items()]
        rows.append([name, "mean", *np.mean([own[name] for own in runs.values()], axis=0)])
    print_table(
        ["model", "seed", *(["log-probability"] if arguments.holdout else quality.FIGURES)], rows
    )


if __name__ == "__main__":
    main()
