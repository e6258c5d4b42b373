"""The next line of a shop's invoices, in the order of the file and with their lines shuffled.

    python -m benchmarks.tables.next_line online-retail.csv.xz [--test-after 2011-11-10]

Each later invoice of two lines or more is cut at a few random places, so that all count alike. The
lines before a cut are the basket, and the one after it is the test, even if its product is unknown.
The figures are NDCG@10, found here from the lists themselves.
"""

import argparse
import collections
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import trainer
from benchmarks.processes import LAMBERT, measure
from benchmarks.tables.ndcg import TOP, of_lists
from benchmarks.tables.shop import COLUMN, READING, ROW, TIME, VALUE
from trainer.cli.output import print_table

INVOICE = "InvoiceNo"
CUTS = 3

Method = Callable[[str, list[str]], list[str]]
"""From a customer and a basket to a list."""


def markov_chain(before: pd.DataFrame) -> Method:
    """Lists what most often followed the basket's last line, and then the best sellers."""
    following = collections.defaultdict(collections.Counter)
    for lines in before.groupby(INVOICE)[COLUMN].agg(list):
        for first, second in itertools.pairwise(lines):
            following[first][second] += 1
    sales = before[COLUMN].value_counts().to_dict()

    def listed(_: str, basket: list[str]) -> list[str]:
        counts = following[basket[-1]]
        best = sorted(counts, key=lambda key: (-counts[key], -sales[key]))
        candidates = dict.fromkeys([*best, *itertools.islice(sales, len(basket) + TOP)])
        return [key for key in candidates if key not in basket][:TOP]

    return listed


def methods(model: trainer.Model, before: pd.DataFrame) -> dict[str, Method]:
    def listed(row: str | None, basket: list[str], next: bool) -> list[str]:
        known = [key for key in basket if key in model.columns]
        row = row if row is not None and row in model.rows else None
        return [key for key, _ in model.recommend(row, basket=known, next=next)]

    return {
        "Markov chain": markov_chain(before),
        "--basket": lambda _, basket: listed(None, basket, next=False),
        "--basket --next": lambda _, basket: listed(None, basket, next=True),
        "ROW --basket --next": lambda row, basket: listed(row, basket, next=True),
    }


def figures(log: pd.DataFrame, cut: str, options: list[str]) -> dict[str, float]:
    """Each method's NDCG, with a model that is trained on this log up to the `cut`."""
    is_sound = log[ROW].notna() & (log[VALUE].astype(float) > 0)
    is_later = pd.to_datetime(log[TIME]) >= cut
    random = np.random.default_rng(0)
    asked, wanted = {}, {}
    for (_, row), lines in log[is_sound & is_later].groupby([INVOICE, ROW])[COLUMN]:
        for place in random.integers(1, len(lines), CUTS) if len(lines) > 1 else ():
            wanted[len(asked)] = {lines.iloc[place]}
            asked[len(asked)] = row, lines.iloc[:place].tolist()

    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "log.csv"), Path(scratch, "model")
        log.to_csv(path, index=False)
        measure(*LAMBERT, "train", path, *READING, *options, "--test-after", cut, "--out", out)
        found = {}
        for name, method in methods(trainer.load(out), log[is_sound & ~is_later]).items():
            found[name], _ = of_lists({case: method(*asked[case]) for case in asked}, wanted)
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--test-after", default="2011-11-10")
    parser.add_argument("options", nargs="*", help="of `lambert train`, after --")
    arguments = parser.parse_intermixed_args()
    log = pd.read_csv(arguments.log, dtype=str, usecols=[INVOICE, ROW, COLUMN, VALUE, TIME])
    shuffled = log.sample(frac=1, random_state=0).sort_values([TIME, INVOICE], kind="stable")
    in_order, without_order = (
        figures(lines, arguments.test_after, arguments.options) for lines in (log, shuffled)
    )
    rows = [[name, in_order[name], without_order[name]] for name in in_order]
    print_table(["method", "in file order", "shuffled"], rows)


if __name__ == "__main__":
    main()
