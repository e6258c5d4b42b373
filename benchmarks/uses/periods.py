"""Whether one model of all periods predicts held-out cells best, and what it costs.

    python -m benchmarks.uses.periods SPEECHES.csv [--cuts 1850,1900,1940,1980]

The table has the columns `speech`, `year` and `text`. A tenth of the word pairs is held out,
the same in every period. Each model scores a period's cells with that period's word frequencies.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import tensorflow as tf

import trainer
from benchmarks.processes import LAMBERT, measure
from trainer.cli.output import print_table
from trainer.config import Config
from trainer.config.training import ModelOptions
from trainer.fit.fitter import Fitter
from trainer.fit.model import compiled_model
from trainer.usage.options import PeriodOptions
from trainer.usage.periods.tuning import choose_period_prior

_HELD_OUT = 0.1


def fitted(
    counts: trainer.Counts, epochs: int | None, **options: float | None
) -> trainer.MatrixFactorization:
    """A Keras model that has been trained on these counts."""
    model = trainer.MatrixFactorization(counts, **options)
    model.compile()
    model.fit(counts.dataset(), epochs=epochs, verbose=0)
    return model


def likelihoods(
    counts: trainer.Counts,
    summed: trainer.Counts,
    epochs: int | None,
    dim: int,
    prior: float | None,
) -> list[float]:
    """The mean held-out log-likelihood of the joint model, the pooled one, and one for each period.

    Args:
        summed: the same text, counted without periods.
        prior: the joint model's `period_prior`.
    """
    training, test = counts.split(_HELD_OUT)
    shards = test.dataset()
    joint = fitted(training, epochs, dim=dim, period_prior=prior)
    joint_loss = joint.evaluate(shards)

    # The pooled vectors are scored by the joint model, which has each period's frequencies.
    pooled = fitted(summed.split(_HELD_OUT)[0], epochs, dim=dim)
    joint.tables.rows.assign(pooled.tables.rows)
    joint.tables.signs.assign(pooled.tables.signs)
    joint.tables.offsets.assign(0 * joint.tables.offsets)
    pooled_loss = joint.evaluate(shards)

    total = 0.0
    for seen, unseen in zip(training.periods, test.periods, strict=True):
        total += fitted(seen, epochs, dim=dim).evaluate(unseen.dataset()) * unseen.filled
    separate_loss = total / sum(unseen.filled for unseen in test.periods)
    return [-joint_loss, -pooled_loss, -separate_loss]


def print_costs(speeches: str, cuts: str, dim: int) -> None:
    """The time and memory of `lambert train`, without periods and with them."""
    command = *LAMBERT, "train", speeches, "--text-column", "text", "--dim", dim
    flags = "--periods", "year", "--cuts", cuts, "--document", "speech"
    with tempfile.TemporaryDirectory() as folder:
        pooled = measure(*command, "--out", Path(folder, "pooled"))
        periods = measure(*command, *flags, "--out", Path(folder, "periods"))
    rows = [
        [name, usage.seconds, usage.seconds / pooled.seconds, usage.gigabytes]
        for name, usage in (("pooled", pooled), ("periods", periods))
    ]
    print_table(["command", "seconds", "ratio", "peak GB"], rows)


def choose_prior(counts: trainer.Counts, dim: int) -> float | None:
    """The `period_prior` that `lambert train` would choose, without the test's cells."""
    training, _ = counts.split(_HELD_OUT)
    fitter = Fitter(tf.distribute.get_strategy(), Config.of(ModelOptions(dim=dim)), compiled_model)
    return choose_period_prior(training, fitter)[PeriodOptions].period_prior


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speeches")
    parser.add_argument("--cuts", default="1850,1900,1940,1980")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--epochs", type=int, nargs="*", default=[], help="also try so many")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print_costs(arguments.speeches, arguments.cuts, arguments.dim)

    summed = trainer.count_text(arguments.speeches, text_column="text")
    counts = trainer.count_text(
        arguments.speeches, text_column="text", periods="year", cuts=arguments.cuts
    )
    prior = choose_prior(counts, arguments.dim)
    rows = [
        [str(epochs or "default"), *likelihoods(counts, summed, epochs, arguments.dim, prior)]
        for epochs in (None, *arguments.epochs)
    ]
    print(f"\nHeld-out log-likelihood, with --period-prior {prior}")
    print_table(["epochs", "periods", "pooled", "a model each"], rows)


if __name__ == "__main__":
    main()
