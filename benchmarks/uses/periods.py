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
from trainer.fit.fitter import Fitter
from trainer.usage.periods.tuning import choose_period_prior

_HELD_OUT = 0.1


def fitted(
    counts: trainer.Counts, epochs: int | None, **options: float | None
) -> trainer.MatrixFactorization:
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
    """For each filled cell: of the joint model, the pooled one, and one for each period."""
    training, test = counts.split(_HELD_OUT)
    joint, shards = fitted(training, epochs, dim=dim, period_prior=prior), test.dataset()
    losses = [joint.evaluate(shards)]
    pooled = fitted(summed.split(_HELD_OUT)[0], epochs, dim=dim)
    joint.tables.rows.assign(pooled.tables.rows)
    joint.tables.signs.assign(pooled.tables.signs)
    joint.tables.offsets.assign(0 * joint.tables.offsets)
    losses.append(joint.evaluate(shards))
    apart = 0.0
    for own, unseen in zip(training.periods, test.periods, strict=True):
        apart += fitted(own, epochs, dim=dim).evaluate(unseen.dataset()) * unseen.filled
    return [-loss for loss in (*losses, apart / sum(own.filled for own in test.periods))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speeches")
    parser.add_argument("--cuts", default="1850,1900,1940,1980")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--epochs", type=int, nargs="*", default=[], help="also try so many")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    plain = *LAMBERT, "train", arguments.speeches, "--text-column", "text", "--dim", arguments.dim
    periods = "--periods", "year", "--cuts", arguments.cuts, "--document", "speech"
    with tempfile.TemporaryDirectory() as folder:
        usages = {
            name: measure(*plain, *flags, "--out", Path(folder, name))
            for name, flags in (("pooled", ()), ("periods", periods))
        }
    rows = [
        [name, own.seconds, own.seconds / usages["pooled"].seconds, own.gigabytes]
        for name, own in usages.items()
    ]
    print_table(["command", "seconds", "ratio", "peak GB"], rows)

    named = {"text_column": "text", "periods": "year", "cuts": arguments.cuts}
    counts = trainer.count_text(arguments.speeches, **named)
    summed = trainer.count_text(arguments.speeches, text_column="text")
    # The strength is chosen without the test's cells.
    fitter = Fitter(tf.distribute.get_strategy(), {"dim": arguments.dim})
    chosen = choose_period_prior(counts.split(_HELD_OUT)[0], fitter).get("period_prior")
    rows = [
        [str(epochs or "default"), *likelihoods(counts, summed, epochs, arguments.dim, chosen)]
        for epochs in (None, *arguments.epochs)
    ]
    print(f"\nHeld-out log-likelihood, with --period-prior {chosen}")
    print_table(["epochs", "periods", "pooled", "a model each"], rows)


if __name__ == "__main__":
    main()
