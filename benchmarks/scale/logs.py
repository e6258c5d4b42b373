"""Time, memory and ranking on generated logs of 10 and of 100 million events.

    python -m benchmarks.scale.logs [--events 10000000 100000000] [--keep FOLDER] [--format csv]

Each log is trained on by `lambert train LOG --time time`, with its defaults, in a process of its
own. Further arguments go to that command. The test is the two weeks that follow the log, for 5,000
of the customers who are in both. `lambert recommend` gives their lists, and is measured too.
"""

import argparse
import collections
import csv
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from benchmarks.processes import LAMBERT, measure
from benchmarks.scale.shoppers import TEST_DAYS, write_log
from benchmarks.tables.ndcg import TOP, of_lists
from trainer.cli.output import print_table

TESTED_CUSTOMERS = 5000

Baskets = dict[str, set[str]]
Lists = dict[str, list[str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[10**7, 10**8])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the logs between runs")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    arguments, options = parser.parse_known_args()

    costs, rankings = [], []
    for events in arguments.events:
        with tempfile.TemporaryDirectory() as scratch:
            folder = generated(events, arguments.keep or Path(scratch), arguments.format)
            model = Path(scratch, "model")
            usage = measure(
                *LAMBERT, "train", folder / "log", "--time", "time", "--out", model, *options
            )
            print("\n".join(f"{second:6.1f} s  {line}" for second, line in usage.lines), flush=True)
            test = Test(folder)
            lists, query_gigabytes = recommended(model, test)
        ratio = usage.seconds / costs[0][1] if costs else 1.0
        costs.append([f"{events:,}", usage.seconds, ratio, usage.gigabytes, query_gigabytes])
        for name, ranked in (test.baselines() | {"lambert train": lists}).items():
            rankings.append([f"{events:,}", name, test.ndcg(ranked)])
    print_table(["events", "seconds", "ratio", "peak GB", "peak GB of recommend"], costs)
    print()
    print_table(["events", "recommender", "NDCG@10 of new products"], rankings)


def generated(events: int, parent: Path, suffix: str) -> Path:
    """The folder of a log and its test, which are written unless an earlier run has left them."""
    folder = parent / f"{events}-{suffix}"
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        write_log(events, unfinished, suffix)
        unfinished.rename(folder)
    return folder


class Test:
    """What some customers had before the end of a log, and what else they bought after it."""

    def __init__(self, folder: Path) -> None:
        later = pa.concat_tables(_days(folder / "test"))
        customers = np.random.default_rng(0).permutation(later["customer"].unique())
        candidates = pa.array(customers[: 2 * TESTED_CUSTOMERS])  # some are new in the test

        had: Baskets = collections.defaultdict(set)
        daily_sales = []
        for day in _days(folder / "log"):
            _add_purchases(had, day, candidates)
            daily_sales.append(day.group_by("product").aggregate([([], "count_all")]))
        bought: Baskets = collections.defaultdict(set)
        _add_purchases(bought, later, candidates)

        known = [customer for customer in candidates.to_pylist() if customer in had]
        self._had = {customer: had[customer] for customer in known[:TESTED_CUSTOMERS]}
        self.wanted = {customer: bought[customer] - had[customer] for customer in self._had}
        self._best_sellers = {
            "most popular": _by_sales(daily_sales),
            "recently popular": _by_sales(daily_sales[-TEST_DAYS:]),
        }

    def baselines(self) -> dict[str, Lists]:
        """For each customer, the best sellers that they have not had."""
        return {
            name: {
                customer: [key for key in products[: TOP + len(had)] if key not in had][:TOP]
                for customer, had in self._had.items()
            }
            for name, products in self._best_sellers.items()
        }

    def ndcg(self, lists: Lists) -> float:
        return of_lists(lists, self.wanted)[0]


def recommended(model: Path, test: Test) -> tuple[Lists, float]:
    """The model's lists for the test's customers, and the peak GB of the command."""
    out = model.with_name("lists.csv")
    usage = measure(*LAMBERT, "recommend", model, *test.wanted, "--out", out)
    lists: Lists = {customer: [] for customer in test.wanted}
    with out.open(newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            lists[line["row"]].append(line["column"])
    return lists, usage.gigabytes


def _days(folder: Path) -> Iterator[pa.Table]:
    for file in sorted(folder.rglob("*.*")):
        day = pyarrow.dataset.dataset(file, format=file.suffix.removeprefix("."))
        yield day.to_table(columns=["customer", "product"])


def _add_purchases(baskets: Baskets, events: pa.Table, customers: pa.Array) -> None:
    theirs = events.filter(pc.is_in(events["customer"], customers)).to_pydict()
    for customer, product in zip(theirs["customer"], theirs["product"], strict=True):
        baskets[customer].add(product)


def _by_sales(daily_sales: list[pa.Table]) -> list[str]:
    totals = pa.concat_tables(daily_sales).group_by("product").aggregate([("count_all", "sum")])
    order = [("count_all_sum", "descending"), ("product", "ascending")]
    return totals.sort_by(order)["product"].to_pylist()


if __name__ == "__main__":
    main()
