"""A shop's job, from its raw log: the model beside the baselines.

    python -m benchmarks.tables.shop online-retail.csv.xz [--test-after 2011-11-10]

The first figures are found here from the lists themselves, and not by `lambert evaluate`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import trainer
from benchmarks.processes import LAMBERT, measure
from benchmarks.tables.ndcg import of_lists
from trainer.cli.output import print_table
from trainer.cli.quality import print_metrics

ROW, COLUMN, VALUE, TIME = "CustomerID", "StockCode", "Quantity", "InvoiceDate"
READING = ["--columns", f"{ROW},{COLUMN},{VALUE}", "--time", TIME, "--skip-bad-rows"]


def figures(model: trainer.Model, before: pd.DataFrame, after: pd.DataFrame) -> list[float]:
    """NDCG@10 of new items, and with repeats, over the customers who were seen before."""
    had = before.groupby(ROW)[COLUMN].agg(set)
    later = after[after[ROW].isin(had.index)].groupby(ROW)[COLUMN].agg(set)
    columns = set(model.columns.keys)

    def listed(row: str, repeats: bool) -> list[str]:
        # A model that lacks the last days does not know all that the row has had.
        left_out = () if repeats else had[row] & columns
        return [key for key, _ in model.recommend(row, repeats=repeats, exclude=left_out)]

    found = []
    for repeats in (False, True):
        wanted = {row: bought if repeats else bought - had[row] for row, bought in later.items()}
        found.append(of_lists({row: listed(row, repeats) for row in wanted}, wanted)[0])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--test-after", default="2011-11-10")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("options", nargs="*", help="of `lambert train`, after --")
    arguments = parser.parse_intermixed_args()
    log, cut = pd.read_csv(arguments.log, dtype=str), pd.Timestamp(arguments.test_after)
    times = pd.to_datetime(log[TIME])
    is_sound = log[ROW].notna() & (log[VALUE].astype(float) > 0)
    before, after = log[is_sound & (times < cut)], log[is_sound & (times >= cut)]

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "model")
        runs = []
        for seed in range(arguments.seeds):
            options = [*READING, *arguments.options, "--seed", seed, "--test-after", cut]
            seconds = measure(*LAMBERT, "train", arguments.log, *options, "--out", out).seconds
            runs.append([*figures(trainer.load(out), before, after), seconds])
        headings = ["model", "new items", "with repeats", "seconds"]
        print_table(headings, [["trained", *np.mean(runs, axis=0)]])
        for title, repeats in (("new items", False), ("with repeats", True)):
            print()
            metrics = trainer.load(out).evaluate(baselines=True, repeats=repeats)
            print_metrics(title, {"lambert": metrics})


if __name__ == "__main__":
    main()
