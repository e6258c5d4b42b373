"""A shop's job, from its raw log: the model beside the baselines, and an update beside retraining.

    python -m benchmarks.tables.shop online-retail.csv.xz [--test-after 2011-11-10]

The updated model is trained without the last week before the test, and then given that week. The
first figures are found here from the lists themselves, and not by `lambert evaluate`.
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
    found = []
    for repeats in (False, True):
        wanted = {row: bought if repeats else bought - had[row] for row, bought in later.items()}
        lists = {row: [key for key, _ in model.recommend(row, repeats=repeats)] for row in wanted}
        found.append(of_lists(lists, wanted)[0])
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
    is_early = times < cut - pd.Timedelta(days=7)

    with tempfile.TemporaryDirectory() as scratch:
        whole, early, week, old, new = (
            Path(scratch, name) for name in ("whole", "early.csv", "week.csv", "old", "new")
        )
        log[is_early].to_csv(early, index=False)
        log[~is_early & (times < cut)].to_csv(week, index=False)
        found: dict[str, list[list[float]]] = {}
        for seed in range(arguments.seeds):
            options = [*READING, *arguments.options, "--seed", seed]
            for name, out, command in (
                ("trained", whole, ["train", arguments.log, *options, "--test-after", cut]),
                ("without the week", old, ["train", early, *options]),
                ("updated with it", new, ["update", old, week]),
            ):
                seconds = measure(*LAMBERT, *command, "--out", out).seconds
                known = log[is_sound & is_early] if out == old else before
                found.setdefault(name, []).append(
                    [*figures(trainer.load(out), known, after), seconds]
                )
        rows = [[name, *np.mean(runs, axis=0)] for name, runs in found.items()]
        print_table(["model", "new items", "with repeats", "seconds"], rows)
        for title, repeats in (("new items", False), ("with repeats", True)):
            print()
            metrics = trainer.load(whole).evaluate(baselines=True, repeats=repeats)
            print_metrics(title, {"lambert": metrics})


if __name__ == "__main__":
    main()
