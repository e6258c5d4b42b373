"""Predicts held-out cells of a matrix of real values, beside each column's median.

    python -m benchmarks.tables.response_times rtMatrix.txt [--holdout 0.3] [--seed 0] [--dim 10]

Each variant after the default does without one thing, and has a search of its own. `--only` names
some of them. The trials' scores go to standard error. "Least limit" is the lowest end of any 99.9%
interval.
"""

import argparse
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import trainer
from trainer.cli.output import print_table

VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "identity": {"link": "identity"},
    "one-scale": {"key_scales": False},
    "no-skew": {"skewness": 0.0},
}
HEADINGS = ["model", "log-likelihood", "absolute error", "90% coverage", "least limit"]


def ours(training: np.ndarray, test: np.ndarray, **options: Any) -> list[Any]:
    """The figures of `HEADINGS`, and the settings that were chosen. NaN is a missing cell."""
    rows, columns = np.nonzero(~np.isnan(test))
    values = test[rows, columns]
    keys = [str(row) for row in rows], [str(column) for column in columns]
    with tempfile.TemporaryDirectory() as scratch:
        model = trainer.train(training, Path(scratch, "model"), model="real", **options)
        found = model.predict(*keys, values)
        least = model.predict(*keys, level=0.999)["lower"].min()
    error = abs(found["median"] - values).mean()
    coverage = np.mean((found["lower"] <= values) & (values <= found["upper"]))
    chosen = [model.config.likelihood.link, model.config.model.prior, model.config.run.epochs]
    return [found["log_prob"].mean(), error, coverage, least, *chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix")
    parser.add_argument("--holdout", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dim", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()

    matrix = np.loadtxt(arguments.matrix)
    is_held = np.random.default_rng(arguments.seed).random(matrix.shape) < arguments.holdout
    training, test = np.where(is_held, np.nan, matrix), np.where(is_held, matrix, np.nan)
    error_of_medians = np.nanmean(abs(test - np.nanmedian(training, axis=0)))
    rows = [["column medians", None, error_of_medians, *[None] * 5]]
    for name in arguments.only:
        options = VARIANTS[name] | {"dim": arguments.dim, "seed": arguments.seed}
        rows.append([name, *ours(training, test, **options)])
    print_table([*HEADINGS, "link", "prior", "epochs"], rows)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trainer.fit.trials").setLevel(logging.INFO)
    main()
