"""Audiences, diversity and a customer in mid-visit, on the weeks that a shop's model has not seen.

    python -m benchmarks.tables.shop_requests online-retail.csv.xz MODEL [--test-after 2011-11-10]

MODEL is that of docs/logs.md, which was trained on the events before the same date.
"""

import argparse
import itertools
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

import trainer
from benchmarks.tables.ndcg import of_lists
from benchmarks.tables.shop import COLUMN, ROW, TIME, VALUE
from trainer.cli.output import print_table

AUDIENCE = 50
# Audiences are for up to this many random products, of those with `FEWEST_BUYERS` in the test.
PRODUCTS = 300
FEWEST_BUYERS = 5
DIVERSITIES = (0, 0.25, 0.5, 1)


def read_log(path: str, cut: pd.Timestamp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The purchases before the cut, and the later ones of the customers who had any."""
    log = pd.read_csv(path, dtype=str).dropna(subset=ROW)
    log[TIME] = pd.to_datetime(log[TIME])
    log = log[log[VALUE].astype(float) > 0]
    before = log[log[TIME] < cut]
    return before, log[(log[TIME] >= cut) & log[ROW].isin(set(before[ROW]))]


def audiences(model: trainer.Model, before: pd.DataFrame, after: pd.DataFrame) -> list[list]:
    """For each method, the share of an audience that buys the product, without and with --new."""
    later_buyers = after.groupby(COLUMN)[ROW].agg(set)
    sold = [x for x, rows in later_buyers.items() if len(rows) >= FEWEST_BUYERS]
    known = [product for product in sold if product in model.columns]
    products = np.random.default_rng(0).permutation(known)[:PRODUCTS].tolist()

    newest_first = before.sort_values(TIME, ascending=False, kind="stable")
    buyers = newest_first.groupby(COLUMN)[ROW].agg(list)
    latest = newest_first[ROW].unique().tolist()
    lately = before[before[TIME] > before[TIME].max() - pd.Timedelta(days=90)]
    heaviest, heaviest_lately = (x[ROW].value_counts().index.tolist() for x in (before, lately))
    # Once a product's own buyers run out, a list goes on with the other customers.
    methods: dict[str, Callable[[str, bool], Iterable[str]]] = {
        "recent buyers": lambda product, _: [*buyers[product], *latest],
        "frequent buyers": lambda product, _: [
            *pd.Series(buyers[product]).value_counts().index,
            *heaviest,
        ],
        "heaviest customers": lambda *_: heaviest,
        "heaviest of 90 days": lambda *_: heaviest_lately,
        "lambert audience": lambda product, new: dict(model.audience(product, AUDIENCE, new=new)),
    }

    def precision(method: Callable[[str, bool], Iterable[str]], product: str, new: bool) -> float:
        left_out = set(buyers[product]) if new else set()
        rows = (row for row in dict.fromkeys(method(product, new)) if row not in left_out)
        return len(later_buyers[product].intersection(itertools.islice(rows, AUDIENCE))) / AUDIENCE

    return [
        [name, *(np.mean([precision(method, x, new) for x in products]) for new in (False, True))]
        for name, method in methods.items()
    ]


def diversities(model: trainer.Model, before: pd.DataFrame, after: pd.DataFrame) -> list[list]:
    """For each diversity, the NDCG of new products and the near-duplicate pairs in a list.

    Those are judged without the model's vectors: half of the words in their two names are shared.
    """
    had = before.groupby(ROW)[COLUMN].agg(set)
    later = after.groupby(ROW)[COLUMN].agg(set)
    wanted = {row: bought - had[row] for row, bought in later.items() if row in model}
    names = zip(model.columns.keys, model.columns.names, strict=True)
    words = {key: set(name.split()) for key, name in names}

    def near_duplicates(keys: list[str]) -> int:
        pairs = itertools.combinations([words[key] for key in keys], 2)
        return sum(4 * len(one & other) >= len(one) + len(other) > 0 for one, other in pairs)

    table = []
    for diversity in DIVERSITIES:
        lists = {row: [*dict(model.recommend(row, diversity=diversity))] for row in wanted}
        duplicates = np.mean([near_duplicates(keys) for keys in lists.values()])
        table.append([f"diversity {diversity}", of_lists(lists, wanted)[0], duplicates])
    return table


def mid_visits(
    model: trainer.Model, before: pd.DataFrame, after: pd.DataFrame, size: int
) -> list[list]:
    """The NDCG of the rest of each customer's first later visit, given `size` of its lines."""
    had = before.groupby(ROW)[COLUMN].agg(set)
    first_visits = after[after[TIME] == after.groupby(ROW)[TIME].transform("min")]
    known = set(model.columns.keys)
    random = np.random.default_rng(0)
    baskets, wanted = {}, {}
    for row, lines in first_visits.groupby(ROW)[COLUMN]:
        bought = random.permutation(sorted(known.intersection(lines))).tolist()
        if row in model and len(bought) > size:
            baskets[row], wanted[row] = bought[:size], set(bought[size:]) - had[row]
    methods = {
        "the row": lambda row: model.recommend(row, exclude=baskets[row]),
        "the basket": lambda row: model.recommend(basket=baskets[row], exclude=had[row] & known),
        "both": lambda row: model.recommend(row, basket=baskets[row]),
    }
    return [
        [name, of_lists({row: [*dict(method(row))] for row in wanted}, wanted)[0]]
        for name, method in methods.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("model")
    parser.add_argument("--test-after", default="2011-11-10", type=pd.Timestamp)
    parser.add_argument("--basket", type=int, default=3, help="its size, in mid-visit")
    arguments = parser.parse_args()
    data = trainer.load(arguments.model), *read_log(arguments.log, arguments.test_after)
    print_table([f"precision@{AUDIENCE}", "all customers", "--new"], audiences(*data))
    print()
    print_table(["lists", "NDCG@10", "near-duplicate pairs"], diversities(*data))
    print()
    print_table(["in mid-visit", "NDCG@10"], mid_visits(*data, arguments.basket))


if __name__ == "__main__":
    main()
