"""Ranks articles that nobody has saved, by their tags.

    python -m benchmarks.tables.new_items saves.csv.xz tags.csv.xz

The articles whose number divides by 5 are left out of training, and only those are ranked. The
baseline sums the TF-IDF cosines of an article's tags with those of each article that a user saved.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.processes import LAMBERT, measure
from benchmarks.tables.ndcg import TOP, of_lists
from trainer.cli.output import print_table


def by_cosines(saves: pd.DataFrame, tags: pd.Series, new: list[str]) -> dict[str, list[str]]:
    """The baseline's list of `new` articles for each user."""
    vectorizer = TfidfVectorizer(
        analyzer=lambda cell: list(filter(None, cell.split("|"))), min_df=2
    )
    units = vectorizer.fit_transform(tags)
    targets = units[tags.index.get_indexer(new)]
    lists = {}
    for user, saved in saves.groupby("user")["article"]:
        scores = targets @ np.ravel(units[tags.index.get_indexer(saved)].sum(axis=0))
        lists[user] = [new[at] for at in np.argsort(-scores)[:TOP]]
    return lists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saves")
    parser.add_argument("tags")
    parser.add_argument("options", nargs="*", help="of `lambert train`, after --")
    arguments = parser.parse_args()
    saves = pd.read_csv(arguments.saves, dtype=str)
    tags = pd.read_csv(arguments.tags, dtype=str, index_col="article")["tags"].fillna("")
    new = [key for key in tags.index if int(key) % 5 == 0]
    is_new = saves["article"].isin(new)
    training, test = saves[~is_new], saves[is_new]
    wanted = test[test["user"].isin(training["user"])].groupby("user")["article"].agg(set).to_dict()

    with tempfile.TemporaryDirectory() as scratch:
        table, allowed, out, lists = (Path(scratch, x) for x in ("t.csv", "new.txt", "m", "l.csv"))
        training.to_csv(table, index=False)
        allowed.write_text("\n".join(new))
        options = "--features", arguments.tags, *arguments.options
        seconds = measure(*LAMBERT, "train", table, *options, "--out", out).seconds
        measure(*LAMBERT, "recommend", out, "--all", "--allow", allowed, "--out", lists)
        ours = pd.read_csv(lists, dtype=str).groupby("row")["column"].agg(list).to_dict()
    rows = [
        ["TF-IDF cosines", of_lists(by_cosines(training, tags, new), wanted)[0], None],
        ["lambert train", of_lists(ours, wanted)[0], seconds],
    ]
    print_table(["recommender", "NDCG@10", "seconds"], rows)


if __name__ == "__main__":
    main()
