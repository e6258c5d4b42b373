"""Compares lmf with swivel, poisson and negbin over several seeds.

    python -m benchmarks.seeds COUNTS BENCHMARKS [--dim 300] [--seeds 0 1 2] [--holdout 0.1]

Each model has its defaults. Without --holdout, the vectors are scored. With it, the figure is the
log-probability of all held-out cells, divided by the filled ones. That needs whole counts, from
`lambert count --weighting flat`, as a density cannot be compared with a probability mass. Swivel
has no probabilities.
"""

import argparse

import numpy as np

import trainer
from benchmarks import quality
from benchmarks.models import add_arguments
from trainer.cli.output import print_table
from trainer.model.distributions.arrays import LambertCounts
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.statistics import is_whole
from trainer.predict.calibration.samples import sample_seen, set_aside
from trainer.predict.calibration.steps import with_curves
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import Predictive

MODELS = ("lmf", "swivel", "poisson", "negbin")
MOST_CELLS = 200_000  # lmf's probability masses are those of a sample of about this size

Figures = dict[str, list[float]]
"""One seed's figures, by the name of the model."""


def fitted(counts: trainer.Counts, name: str, dim: int, seed: int) -> trainer.MatrixFactorization:
    """A Keras model that is trained with its defaults."""
    model = trainer.MatrixFactorization(counts, dim, name, seed=seed)
    model.compile()
    model.fit(counts.dataset(), verbose=0)
    return model


def score_vectors(counts: trainer.Counts, seed: int, arguments: argparse.Namespace) -> Figures:
    """Each model's `quality.FIGURES`."""
    figures = {}
    for name in arguments.models:
        model = fitted(counts, name, arguments.dim, seed)
        figures[name] = quality.figures(quality.score(model.factorization(), arguments.benchmarks))
    return figures


def score_cells(counts: trainer.Counts, seed: int, arguments: argparse.Namespace) -> Figures:
    """Each model's held-out log-probability. None trains on the cells that lmf is calibrated on."""
    training, test = counts.split(arguments.holdout, seed)
    training, unseen = set_aside(training, seed)
    cells = np.concatenate(list(test.parts()))
    cells = cells[:: 1 + len(cells) // MOST_CELLS]
    shards = test.dataset()

    figures = {}
    for name in arguments.models:
        if name == "swivel":
            continue
        model = fitted(training, name, arguments.dim, seed)
        log_probability = -model.evaluate(shards)
        if name == "lmf":
            figures |= lmf_masses(model.factorization(), log_probability, cells, unseen)
        else:
            figures[name] = [log_probability]
    return figures


def lmf_masses(
    model: Factorization, log_density: float, cells: np.ndarray, unseen: trainer.Counts
) -> Figures:
    """lmf's loss is a density, so its term for the filled cells is replaced with masses.

    Args:
        log_density: that of all held-out cells, divided by the filled ones.
        cells: some of the filled held-out cells.
        unseen: the cells to calibrate on.
    """
    plain = Predictive(model)
    empty_term = log_density - log_probs(plain, cells).mean()
    scores = plain.sizes(cells["row"], cells["column"])
    rounded = LambertCounts(scores, plain.likelihood.settings.skewness, discrete=True)
    calibrated = Predictive(with_curves(model, sample_seen(model, unseen)))
    return {
        "lmf": [empty_term + rounded.log_prob(cells["value"]).mean()],
        "lmf, calibrated": [empty_term + log_probs(calibrated, cells).mean()],
    }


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

    score = score_cells if arguments.holdout else score_vectors
    runs = {seed: score(counts, seed, arguments) for seed in arguments.seeds}
    rows = []
    for name in runs[arguments.seeds[0]]:
        rows += [[name, str(seed), *figures[name]] for seed, figures in runs.items()]
        means = np.mean([figures[name] for figures in runs.values()], axis=0)
        rows.append([name, "mean", *means])
    titles = ["log-probability"] if arguments.holdout else quality.FIGURES
    print_table(["model", "seed", *titles], rows)


if __name__ == "__main__":
    main()
