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
from trainer.predict.curves import Curves
from trainer.predict.predictive import Predictive

LEVELS = np.array([0.9, 0.99, 0.999])
LARGEST, MOST = 1000, 200_000


def measure(model: Factorization, cells: np.ndarray) -> np.ndarray:
    """For each cell: its median, its log-probability, and whether each interval holds it."""
    predictive, found = Predictive(model), []
    shares = np.r_[0.5, (1 + LEVELS) / 2, (1 - LEVELS) / 2][:, None]
    for part, twin in predictive.batches(cells["row"], cells["column"]):
        values = cells["value"][part]
        filled = twin.survival(0.0) if predictive.kind.absent_is_zero else 1.0
        median, lower, upper = np.split(
            twin.inverse_survival(shares * filled), [1, 1 + len(LEVELS)]
        )
        found.append(
            np.vstack([median, twin.log_prob(values), (lower <= values) & (values <= upper)])
        )
    return np.hstack(found)


def groups(found: np.ndarray) -> list[np.ndarray]:
    """The means of all cells, of each tenth, and of the largest."""
    ordered = found[1:, np.argsort(found[0], kind="stable")]
    parts = [ordered, *np.array_split(ordered, 10, axis=1), ordered[:, -LARGEST:]]
    return [own.mean(axis=1) for own in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--holdout", type=float, default=0.2)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    counts = trainer.load_counts(options.pop("counts"))
    training, test = counts.split(options.pop("holdout"), options["seed"])
    cells = np.concatenate(list(test.parts()))
    with tempfile.TemporaryDirectory() as folder:
        model = trainer.train(training, Path(folder, "model"), **options)
        after, before = (
            groups(measure(own, cells)) for own in (model, model.specified(curves=Curves()))
        )
        partly = [
            own["covered"]["0.9"]
            for own in coverage_table(Predictive(model), cells[:: 1 + len(cells) // MOST])
        ]
    names = ["all", *(f"tenth {n}" for n in range(1, 11)), "largest"]
    rows = [
        [
            name,
            100 * part if name != "largest" else None,
            *(100 * new[1:]),
            new[0],
            *(100 * old[1:]),
            old[0],
        ]
        for name, part, new, old in zip(names, [*partly, 0.0], after, before, strict=False)
    ]
    titles = [*(f"{100 * level:g}%" for level in LEVELS), "log-probability"]
    print(f"{len(cells):,} held-out cells. The last four columns are without calibration by size.")
    print_table(["cells", "90%, in part", *titles, *titles], rows)


if __name__ == "__main__":
    main()
