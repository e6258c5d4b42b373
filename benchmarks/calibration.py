"""Counts the held-out filled cells inside their intervals, by the size of the prediction.

    python -m benchmarks.calibration COUNTS [--holdout 0.2] [--dim 100] [--preset fast] [--seed 0]

COUNTS is from `lambert count`. The cells are split before training sees any of them. Unlike
`lambert evaluate`, this takes every held-out cell, and counts one on an interval's end whole,
but for the column `in part`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import trainer
from trainer.cli.output import print_table
from trainer.model.factorization import Factorization
from trainer.predict.coverage import coverage_table
from trainer.predict.predictive import Predictive
from trainer.predict.state import Calibration, Curves

LEVELS = np.array([0.9, 0.99, 0.999])
LARGEST_CELLS = 1000  # the size of the last group
MOST_CELLS_IN_PART = 200_000  # the column `in part` is from a sample of about this size
GROUPS = ("all", *(f"tenth {number}" for number in range(1, 11)), "largest")


def figures_by_group(model: Factorization, cells: np.ndarray) -> list[list[float]]:
    """For each of `GROUPS`: the percentage inside each interval, and the mean log-probability."""
    predictive = Predictive(model)
    survivals = np.concatenate([[0.5], (1 + LEVELS) / 2, (1 - LEVELS) / 2])[:, None]
    medians = np.empty(len(cells))
    log_probs = np.empty(len(cells))
    is_inside = np.empty((len(LEVELS), len(cells)), bool)
    for batch, twin in predictive.batches(cells["row"], cells["column"]):
        values = cells["value"][batch]
        filled = twin.survival(0.0) if predictive.kind.absent_is_zero else 1.0
        quantiles = twin.inverse_survival(survivals * filled)
        lower, upper = np.split(quantiles[1:], 2)
        medians[batch] = quantiles[0]
        log_probs[batch] = twin.log_prob(values)
        is_inside[:, batch] = (lower <= values) & (values <= upper)

    order = np.argsort(medians, kind="stable")
    groups = [order, *np.array_split(order, 10), order[-LARGEST_CELLS:]]
    return [
        [*(100 * is_inside[:, group].mean(axis=1)), log_probs[group].mean()] for group in groups
    ]


def coverage_in_part(model: Factorization, cells: np.ndarray) -> dict[str, float]:
    """The percentage inside the 90% interval as `lambert evaluate` counts it, by group."""
    sample = cells[:: 1 + len(cells) // MOST_CELLS_IN_PART]
    table = coverage_table(Predictive(model), sample)
    return {group["group"]: 100 * group["covered"]["0.9"] for group in table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--holdout", type=float, default=0.2)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    counts = trainer.load_counts(arguments.counts)
    training, test = counts.split(arguments.holdout, arguments.seed)
    cells = np.concatenate(list(test.parts()))
    with tempfile.TemporaryDirectory() as folder:
        model = trainer.train(
            training,
            Path(folder, "model"),
            dim=arguments.dim,
            preset=arguments.preset,
            seed=arguments.seed,
        )
        with_curves = figures_by_group(model, cells)
        without_curves = figures_by_group(model.with_state(Calibration, curves=Curves()), cells)
        in_part = coverage_in_part(model, cells)

    rows = [
        [name, in_part.get(name), *after, *before]
        for name, after, before in zip(GROUPS, with_curves, without_curves, strict=True)
    ]
    titles = [*(f"{100 * level:g}%" for level in LEVELS), "log-probability"]
    print(f"{len(cells):,} held-out cells. The last four columns are without calibration by size.")
    print_table(["cells", "90%, in part", *titles, *titles], rows)


if __name__ == "__main__":
    main()
