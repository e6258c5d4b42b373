"""Time, memory and ranking on a generated table of 10 million pairs, beside implicit's ALS.

    python -m benchmarks.tables.large [--users 500000] [--items 50000] [--pairs 10000000]

Our time is the whole command's, from a CSV file to a SavedModel. ALS's is that of `fit` alone, on
a matrix in memory. It runs once for each `--als REGULARIZATION ALPHA`, on log counts.
The update adds a fiftieth as many pairs, of users that are not tested.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import trainer
from benchmarks.processes import LAMBERT, measure
from benchmarks.tables import als
from benchmarks.tables.listeners import generate
from benchmarks.tables.ndcg import most_popular, ndcg, ours, testable
from trainer.cli.output import print_table

DIM = 64
TESTED_USERS = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=500_000)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--pairs", type=int, default=10_000_000)
    parser.add_argument("--als", type=float, nargs=2, action="append")
    arguments = parser.parse_args()
    training, test = generate(arguments.users, arguments.items, arguments.pairs)
    rows = np.random.default_rng(0).permutation(testable(training, test))[:TESTED_USERS]
    table = [["most popular", ndcg(most_popular(training, rows), test, rows), None, None]]

    with tempfile.TemporaryDirectory() as scratch:
        file, out, cells = Path(scratch, "plays.csv"), Path(scratch, "model"), training.tocoo()
        pairs = pa.table({"user": cells.row, "item": cells.col, "plays": cells.data})
        pyarrow.csv.write_csv(pairs, file)
        usage = measure(*LAMBERT, "train", file, "--dim", DIM, "--out", out)
        print("\n".join(f"{second:6.1f} s  {line}" for second, line in usage.lines), flush=True)
        score = ndcg(ours(trainer.load(out), rows), test, rows)
        table.append(["lambert train", score, usage.seconds, usage.gigabytes])
        our_seconds = usage.seconds

        cells = test.tocoo()
        new = np.flatnonzero(~np.isin(cells.row, rows))[:: test.nnz * 50 // training.nnz]
        pairs = pa.table({"user": cells.row, "item": cells.col, "plays": cells.data}).take(new)
        if len(new):
            pyarrow.csv.write_csv(pairs, file)
            usage = measure(*LAMBERT, "update", out, file, "--out", out)
            score = ndcg(ours(trainer.load(out), rows), test, rows)
            table.append(["lambert update", score, usage.seconds, usage.gigabytes])
    peers = []
    for regularization, alpha in arguments.als or [(100.0, 8.0), (200.0, 32.0)]:
        settings = als.Settings("log", regularization, alpha)
        lists, seconds = als.recommend(training, rows, DIM, settings)
        peers.append([f"ALS, {settings}", ndcg(lists, test, rows), seconds, None])
    print_table(["recommender", "NDCG@10", "seconds", "peak GB"], table + peers)
    _, _, best_seconds, _ = max(peers, key=lambda line: line[1])
    print(f"lambert train takes {our_seconds / best_seconds:.2f} of the time of the best ALS.")


if __name__ == "__main__":
    main()
