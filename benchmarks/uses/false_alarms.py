"""How often `change` finds something where nothing has changed.

    python -m benchmarks.uses.false_alarms SPEECHES.csv [--deals 20] [--rows] [--sample N]

The table has the columns `speech` and `text`. Each of the `--deals` runs assigns each speech to one
of two periods at random, and trains a model anew.
"""

import argparse
import logging
import tempfile
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import trainer
from trainer.cli.output import print_table

FIGURES = ("p < 0.05", "p < 0.01", "p < 0.001", "q < 0.05", "|correlation|", "of all words")


def figures(model: Any) -> list[float]:
    """Percentages of the tested words, and the ranking's correlation with frequency."""
    found = pd.DataFrame(model.change(all=True))
    found["frequency"] = model.rows.frequencies[model.rows.locate(found["word"])]
    tested = found.dropna(subset="p_value")
    alarms = [tested["p_value"] < level for level in (0.05, 0.01, 0.001)]
    alarms.append(tested["q_value"] < 0.05)
    percentages = [100 * is_alarm.mean() for is_alarm in alarms]
    correlations = [
        abs(stats.spearmanr(words["change"], words["frequency"]).statistic)
        for words in (tested, found)
    ]
    return [len(tested), *percentages, *correlations]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speeches")
    parser.add_argument("--deals", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first run's seed")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--rows", action="store_true", help="train without --document")
    parser.add_argument("--sample", type=int, help="each run takes only so many speeches")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    table = pd.read_csv(arguments.speeches)
    speeches, names = pd.factorize(table["speech"])
    options = {"dim": arguments.dim, "preset": arguments.preset, "text_column": "text"}
    options["document"] = None if arguments.rows else "speech"
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.first, arguments.first + arguments.deals):
            places = np.random.default_rng(seed).permutation(len(names))[speeches]
            dealt = table.assign(half=places % 2)[places < (arguments.sample or len(names))]
            model = trainer.train(dealt, folder, periods="half", **options)
            rows.append([str(seed), *figures(model)])
    means = np.mean([row[1:] for row in rows], axis=0)
    print_table(["deal", "tested", *FIGURES], [*rows, ["mean", round(means[0]), *means[1:]]])


if __name__ == "__main__":
    main()
