"""Predicts held-out cells of a matrix of real values, beside each column's median.

    python -m benchmarks.tables.response_times rtMatrix.txt [--holdout 0.3] [--seed 0]

`default` is `--model real` with no other option. The other variants say where its gain comes from:
`brief` skips the search and trains for 32 epochs, and each later one is `brief` without something.
`--only` names some of them. The trials' scores go to standard error. The limits are the extreme
ends of all 99% intervals.
"""

import argparse
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import trainer
from trainer.cli.output import print_table

BRIEF = {"preset": "fast", "epochs": 32}
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "brief": BRIEF,
    "no-skew": BRIEF | {"skewness": 0.0},
    "one-scale": BRIEF | {"key_scales": False},
    "identity": BRIEF | {"link": "identity"},
    "neither": BRIEF | {"link": "identity", "key_scales": False},
}
FIGURES = ["log-likelihood", "absolute error", "90% coverage", "least limit", "largest limit"]
SETTINGS = ["link", "dim", "prior", "epochs"]


def ours(training: np.ndarray, test: np.ndarray, **options: Any) -> list[Any]:
    """The `FIGURES` and the `SETTINGS` of a model. NaN is a missing cell."""
    rows, columns = np.nonzero(~np.isnan(test))
    values = test[rows, columns]
    keys = [str(row) for row in rows], [str(column) for column in columns]
    with tempfile.TemporaryDirectory() as scratch:
        model = trainer.train(training, Path(scratch, "model"), model="real", **options)
        found = model.predict(*keys, values)
        wide = model.predict(*keys, level=0.99)
    error = abs(found["median"] - values).mean()
    coverage = np.mean((found["lower"] <= values) & (values <= found["upper"]))
    limits = wide["lower"].min(), wide["upper"].max()
    config = model.config
    settings = config.likelihood.link, config.model.dim, config.model.prior, config.run.epochs
    return [found["log_prob"].mean(), error, coverage, *limits, *settings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix")
    parser.add_argument("--holdout", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()

    matrix = np.loadtxt(arguments.matrix)
    is_held = np.random.default_rng(arguments.seed).random(matrix.shape) < arguments.holdout
    training, test = np.where(is_held, np.nan, matrix), np.where(is_held, matrix, np.nan)
    error_of_medians = np.nanmean(abs(test - np.nanmedian(training, axis=0)))
    headings = ["model", *FIGURES, *SETTINGS]
    rows = [["column medians", None, error_of_medians, *[None] * (len(headings) - 3)]]
    for name in arguments.only:
        rows.append([name, *ours(training, test, seed=arguments.seed, **VARIANTS[name])])
    print_table(headings, rows)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trainer.fit.trials").setLevel(logging.INFO)
    main()
